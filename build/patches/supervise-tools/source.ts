import { declaration, replace, type Source } from "#exporter/source"
import { core, docs, wired } from "../wiring"

export const source: Source = {
  title: "feat(core): add tools to continue, fork and stop subagents",
  edits: [
    ...wired("supervise-tools", "tools"),
    {
      why: "With the flag on, every agent asks before it cancels or removes",
      file: core("agent"),
      change: replace(
        declaration("layer").find("call").of("Info.default"),
        (agent) => `SupervisePermissions.initial(${agent})`,
      ),
    },
    {
      only: { on: "2.3.0" },
      why: "A fork has no `background`, as `subagent` has none",
      file: "#core/tool/supervise/fork",
      change: replace(declaration("make").find("object").having("prompt", "background"), (fields) =>
        fields.replace(/\n *background: .*/, ""),
      ),
    },
    docs(import.meta.url, "tools", "### Subagent state"),
  ],
}
