import { declaration, remove, replace, type Source } from "#exporter/source"
import { core, dependsOn, docs, makeNode, node } from "../wiring"

const [job, restart, runner] = ["session/subagent-job", "session/execution/restart", "session/runner/llm"]

export const source: Source = {
  title: "fix(core): report each subagent run once, and report stalls",
  edits: [
    makeNode(
      "#core/subagent/reporting",
      'name: "subagent-reporting"',
      "Job.node, Session.node, SessionExecution.node, SubagentDraft.node, SubagentState.node",
    ),
    {
      why: "A subagent's job belongs to one run",
      file: core(job),
      change: replace(node.get("layer"), () => "Layer.effect(Service, SubagentResults.subagentJobs)"),
    },
    {
      why: "That needs only the reporting services",
      file: core(job),
      change: replace(node.get("deps"), () => "[SubagentReporting.node]"),
    },
    { why: "The job that belonged to the child goes", file: core(job), change: remove(declaration("make")) },
    {
      why: "The job of a subagent that a restart resumes belongs to one run too",
      file: core(restart),
      change: replace(node.get("layer"), (layer) => `Layer.provide(${layer}, SubagentRestart.layer)`),
    },
    dependsOn(
      "Results are recovered and reported from start-up",
      restart,
      "SubagentDraft.node, SubagentReporting.node, SubagentState.node",
    ),
    {
      why: "A run outlasts a child that was moved to the background",
      file: core(runner),
      change: replace(node.get("layer"), (layer) => `Layer.provide(SubagentLinger.layer, ${layer})`),
    },
    dependsOn("The runner knows of that child", runner, "Session.node, SubagentState.node"),
    docs(import.meta.url, "tools", "### Supervising subagents"),
  ],
}
