import type { Patch } from "#patcher/seam"
import { graph } from "../anchors"

export const subagentNotices: Patch = {
  name: "subagent-notices",
  seams: [graph("Each result and each stall is reported", "#bridge/subagent-notices")],
}
