import { SupervisePermissions } from "#core/tool/supervise/permissions"
import { append, file, type Source } from "#exporter/source"
import { builtIn, docs } from "../wiring"

const rules = SupervisePermissions.defaults().map((rule) => JSON.stringify(rule))

export const source: Source = {
  title: "feat(core): add tools to read, continue, fork and stop subagents",
  edits: [
    {
      why: "Every agent asks before it cancels or removes",
      file: "packages/schema/src/agent.ts",
      change: append(file.find("array").containing("*.env.example"), rules.join(",\n")),
    },
    ...builtIn("The tools are a built-in plugin", {
      pre: "SuperviseTool.Plugin",
      services: "SubagentControl.Service, SubagentTasks.Service",
      requirements: "SubagentControl.node, SubagentTasks.node",
    }),
    docs(import.meta.url, "tools", "### Subagent results"),
  ],
}
