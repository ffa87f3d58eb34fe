import { SupervisePermissions } from "#core/tool/supervise/permissions"
import { append, declaration, file, replace, type Source } from "#exporter/source"
import { builtIn, core, docs } from "../wiring"

const rules = SupervisePermissions.defaults().map((rule) => JSON.stringify(rule))

const session = file.find("object").having("hook", "switchAgent")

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
    {
      why: "A plugin's interrupt is recorded as its own",
      file: core("plugin/host"),
      change: replace(session.get("interrupt"), (stock) => `yield* PluginSubagentSession.interrupt(${stock})`),
    },
    {
      why: "A plugin's fork keeps a subagent's draft",
      file: core("plugin/host"),
      change: append(session, "fork: yield* PluginSubagentSession.fork"),
    },
    {
      why: "Those two need the runs, the drafts and the ledger",
      file: core("plugin/host"),
      change: append(
        declaration("requirements").find("array"),
        "RunRegistry.node, SubagentDraft.node, SubagentLedger.node",
      ),
    },
    docs(import.meta.url, "tools", "### Subagent results"),
  ],
}
