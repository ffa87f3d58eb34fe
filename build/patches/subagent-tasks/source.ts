import { declaration, replace, type Source } from "#exporter/source"
import { core, modules } from "../wiring"

export const source: Source = {
  title: "feat(core): launch and stop subagents for a supervisor",
  modules: modules("adapter/tasks", "control/stop", "delivery/advice", "delivery/sender"),
  edits: [
    {
      only: { on: "2.3.0" },
      why: "A parent is not woken to hear of a stop that it asked for",
      file: core("session/execution/subagent-report"),
      // The branch for a child that has no parent to report to.
      change: replace(declaration("make").find("if").containing("deleteBackgroundRow").containing("parent"), (branch) =>
        branch.replace(
          /\)\s*\{/,
          ' || (outcome.type === "interrupted" && SubagentSilence.covers(deps.jobs, sessionID))) {',
        ),
      ),
    },
  ],
}
