import { declaration, remove, replace, type Source } from "#exporter/source"
import { around, core, dependsOn, docs, node, restart } from "../wiring"

const [job, runner] = ["session/subagent-job", "session/runner/llm"]

export const source: Source = {
  title: "fix(core): report each subagent run once, and report stalls",
  edits: [
    {
      why: "A subagent's job only carries the result of its task",
      file: core(job),
      change: replace(node.get("layer"), () => "Layer.effect(Service, SubagentTasks.subagentJobs)"),
    },
    {
      why: "That needs only the services that report",
      file: core(job),
      change: replace(node.get("deps"), () => "[SubagentLedger.node, SubagentResults.node, SubagentTasks.node]"),
    },
    { why: "The job that belonged to the child goes", file: core(job), change: remove(declaration("make")) },
    {
      why: "A subagent that a restart resumes gets a task too",
      file: core(restart),
      change: replace(node.get("layer"), (layer) => `Layer.provide(${layer}, SubagentRestart.layer)`),
    },
    dependsOn(
      "Results are recovered and reported from start-up",
      restart,
      "SubagentAlerts.node, SubagentDraft.node, SubagentLedger.node, SubagentRecovery.node, SubagentTasks.node",
    ),
    around("A run outlasts a child that was moved to the background", runner, "SubagentRunner.layer"),
    dependsOn(
      "The runner knows of that child, and of `hold_parent`",
      runner,
      "Config.node, Session.node, RunRegistry.node",
    ),
    around("A stall notice says whether keep-alives arrive", "session/model-request", "SubagentKeepAlive.layer"),
    dependsOn("They are noted in the registry", "session/model-request", "RunRegistry.node"),
    {
      why: "An editor shows alerts",
      file: "packages/cli/src/acp/agent.ts",
      change: replace(
        declaration("connect").find("call").of("ACPService.make"),
        (service) => `yield* Effect.as(SubagentEditorAlerts.follow({ client, connection, sessions }), ${service})`,
      ),
    },
    docs(import.meta.url, "tools", "### Subagent"),
  ],
}
