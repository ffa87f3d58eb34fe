import { Schema } from "effect"
import { SubagentStallTimeout } from "#core/subagent/policy/stall-timeout"
import { after, append, declaration, file, remove, replace, type Source } from "#exporter/source"
import { builtIn, core, docs, makeNode, node, startsWithServer } from "../wiring"

const description = JSON.stringify(Schema.resolveAnnotations(SubagentStallTimeout.Field)?.description)

export const source: Source = {
  title: "feat(core): track subagent state and announce it over RPC",
  edits: [
    {
      why: "The config has `experimental.subagent_stall_timeout`",
      file: "packages/schema/src/config/experimental.ts",
      change: after(
        declaration("Info").find("object").having("location_idle_timeout").get("subagent_depth"),
        `subagent_stall_timeout: Schema.Union([Schema.DurationFromString, Schema.Literal(false)]).pipe(optional).annotate({
          description: ${description},
        })`,
      ),
    },
    {
      why: "That field has moved to the schema package, which cannot import core",
      file: "#core/subagent/policy/stall-timeout",
      change: remove(declaration("Field")),
    },
    {
      why: "The config's normalizer keeps that key",
      file: core("config/normalize"),
      change: append(
        declaration("normalizeExperimental"),
        "SubagentStallTimeout.normalize(input, encoded, diagnostics)",
      ),
    },
    {
      why: "Background jobs are followed until they have reported",
      file: core("job"),
      change: replace(
        node.get("layer"),
        (layer) => `Layer.provideMerge(Layer.suspend(() => JobWatch.layer), ${layer})`,
      ),
    },
    {
      why: "A tool input that is being streamed counts as activity",
      file: core("session/runner/publish-llm-event"),
      change: after(
        file.find("if").containing("Tool input delta after end"),
        `ToolInputTap.emit(bus, {
          sessionID: input.sessionID, assistantMessageID: input.assistantMessageID, id: event.id, text: event.text,
        })`,
      ),
    },
    makeNode(
      "#core/subagent/state",
      'name: "subagent-state"',
      "Bus.node, Database.node, Job.node, Session.node, SessionExecution.node, SessionLineage.node, SessionStore.node",
    ),
    startsWithServer("The state of subagents is kept and announced", "SubagentState.node", "Session.node"),
    ...builtIn("Each location serves the `subagent` RPC", {
      pre: "SubagentStatePlugin.Plugin",
      services: "SubagentActivity.Service, SubagentStatus.Service",
      requirements: "SubagentState.node",
    }),
    docs(import.meta.url, "plugins", "### Session lineage"),
  ],
}
