import type { Patch } from "#patcher/seam"
import { graph } from "../anchors"

export const subagentLimits: Patch = {
  name: "subagent-limits",
  seams: [graph("Subagents are held to their limits, and rescued", "#bridge/subagent-limits")],
}
