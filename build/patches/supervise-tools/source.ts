import { SupervisePermissions } from "#core/tool/supervise/permissions"
import { append, file, type Source } from "#exporter/source"
import { builtIn, docs, makeNode, startsWithServer } from "../wiring"

const rules = SupervisePermissions.defaults().map((rule) => JSON.stringify(rule))

export const source: Source = {
  title: "feat(core): add tools to read, continue, fork and stop subagents",
  edits: [
    {
      why: "Every agent asks before it cancels or removes",
      file: "packages/schema/src/agent.ts",
      change: append(file.find("array").containing("*.env.example"), rules.join(",\n")),
    },
    makeNode("#core/subagent/store/draft", "service: Service", "Bus.node, Database.node, SubagentState.node"),
    startsWithServer("What a subagent is streaming is kept", "SubagentDraft.node", "SubagentState.node"),
    ...builtIn("The tools are a built-in plugin", {
      pre: "SuperviseTool.Plugin",
      services:
        "JobWatch.Service, SessionLineage.Service, SubagentDraft.Service, SubagentEvents.Service, SubagentLedger.Service",
      requirements: "SessionLineage.node, SubagentDraft.node",
    }),
    docs(import.meta.url, "tools", "### Subagent"),
  ],
}
