import { Schema } from "effect"
import { SubagentStallTimeout } from "#core/subagent/policy/stall-timeout"
import { after, declaration, remove, replace, type Source } from "#exporter/source"
import { core, modules } from "../wiring"

const description = JSON.stringify(Schema.resolveAnnotations(SubagentStallTimeout.Field)?.description)

export const source: Source = {
  title: "feat(core): add the schema, settings and flag of subagent supervision",
  modules: modules("wiring"),
  edits: [
    {
      // Without `limits`, `rescue` and `hold_parent`, whose policies stay in the binary.
      why: "The config has `experimental.subagent_stall_timeout` and `experimental.subagent_supervision.alerts`",
      file: "packages/schema/src/config/experimental.ts",
      change: after(
        declaration("Info").find("object").having("location_idle_timeout").get("subagent_depth"),
        `subagent_stall_timeout: Schema.Unknown.pipe(optional).annotate({ description: ${description} }),
        subagent_supervision: Schema.Struct({ alerts: Schema.Unknown.pipe(optional) }).pipe(optional).annotate({
          description: 'When a subagent raises an alert, such as { "alerts": { "slow": "10 minutes", "looping": 5 } }',
        })`,
      ),
    },
    {
      why: "That field has moved to the schema package, which cannot import core",
      file: "#core/subagent/policy/stall-timeout",
      change: remove(declaration("Field")),
    },
    {
      why: "The field of the settings has moved to the schema package too",
      file: "#core/subagent/policy/settings",
      change: remove(declaration("Field")),
    },
    {
      why: "The config's own normalizer does this",
      file: "#core/subagent/policy/settings",
      change: remove(declaration("normalize")),
    },
    {
      // The normalizer of 2.3.0 needs no edit, because it goes through all fields of the schema.
      only: { on: "2.2.5" },
      why: "The config's normalizer keeps those keys",
      file: core("config/normalize"),
      change: after(
        declaration("normalizeExperimental").find("call").containing("unsupportedExperimental"),
        `for (const key of ["subagent_stall_timeout", "subagent_supervision"] as const) {
          if (!own(experimental, key)) continue
          const value = decodeEncoded(ConfigExperimental.Info.fields[key], experimental[key], ["experimental", key], diagnostics)
          if (value !== undefined) result[key] = value
        }`,
      ),
    },
    {
      why: "A file that sets only those keys hides no other file's `experimental` block",
      file: core("config"),
      change: replace(declaration("latest").find("call").containing("findLast"), (call) =>
        call.replace("entries", '(key === "experimental" ? SubagentSettings.others(entries) : entries)'),
      ),
    },
  ],
}
