import type { Source } from "#exporter/source"
import { around, dependsOn, docs } from "../wiring"

const [request, runner] = ["session/model-request", "session/runner/llm"]

export const source: Source = {
  title: "feat(core): add limits and an automatic rescue for subagents",
  edits: [
    dependsOn("A deleted subagent's cost is kept before its row goes", "session/projector", "SubagentSpending.node"),
    around("A subagent's request waits for a slot, and stops at a limit", request, "SubagentLimits.layer"),
    dependsOn(
      "That counts what a task uses, and can stop it",
      request,
      "Bus.node, RunRegistry.node, SubagentControl.node, SubagentMeters.node, SubagentRescue.node, SubagentSpending.node",
    ),
    dependsOn("A turn that stalls or fails is taken up again", runner, "SubagentRescue.guard"),
    docs(import.meta.url, "tools", "### Subagent tool streaming"),
  ],
}
