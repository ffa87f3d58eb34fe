import { Schema } from "effect"
import { SubagentSettings } from "#core/subagent/policy/settings"
import { SubagentStallTimeout } from "#core/subagent/policy/stall-timeout"
import { after, append, declaration, file, remove, replace, type Source } from "#exporter/source"
import { around, builtIn, core, dependsOn, docs, restart } from "../wiring"

const description = (field: Schema.Top) => JSON.stringify(Schema.resolveAnnotations(field)?.description)

export const source: Source = {
  title: "feat(core): track subagent state and announce it over RPC",
  edits: [
    {
      why: "The config has `experimental.subagent_stall_timeout` and `experimental.subagent_supervision`",
      file: "packages/schema/src/config/experimental.ts",
      change: after(
        declaration("Info").find("object").having("location_idle_timeout").get("subagent_depth"),
        `subagent_stall_timeout: Schema.Unknown.pipe(optional).annotate({
          description: ${description(SubagentStallTimeout.Field)},
        }),
        subagent_supervision: Schema.Unknown.pipe(optional).annotate({
          description: ${description(SubagentSettings.Field)},
        })`,
      ),
    },
    {
      why: "That field has moved to the schema package, which cannot import core",
      file: "#core/subagent/policy/stall-timeout",
      change: remove(declaration("Field")),
    },
    { why: "So has this one", file: "#core/subagent/policy/settings", change: remove(declaration("Field")) },
    {
      why: "The config's normalizer keeps those keys",
      file: core("config/normalize"),
      change: append(declaration("normalizeExperimental"), "SubagentSettings.normalize(input, encoded)"),
    },
    {
      why: "A file that sets only those keys hides no other file's `experimental` block",
      file: core("config"),
      change: replace(declaration("latest").find("call").containing("findLast"), (call) =>
        call.replace("entries", '(key === "experimental" ? SubagentSettings.others(entries) : entries)'),
      ),
    },
    around("Background jobs are followed until they have reported", "job", "SubagentJobs.layer"),
    dependsOn("They are told to the registry", "job", "RunRegistry.node"),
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
    dependsOn("The state of subagents is kept and announced", restart, "SubagentAnnouncer.node"),
    ...builtIn("Each location serves the `subagent` RPC", {
      pre: "SubagentStatePlugin.Plugin",
      services: "RunRegistry.Service, SubagentStatus.Service",
      requirements: "RunRegistry.node, SubagentStatus.node",
    }),
    docs(import.meta.url, "plugins", "### Session lineage"),
  ],
}
