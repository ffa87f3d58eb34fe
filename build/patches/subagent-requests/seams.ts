import type { Patch } from "#patcher/seam"
import { graph } from "../anchors"

export const subagentRequests: Patch = {
  name: "subagent-requests",
  seams: [graph("A subagent's requests are fitted to its provider", "#bridge/subagent-requests")],
}
