import { Effect } from "effect"
import { PluginSubagentSession } from "#core/plugin/subagent-session"
import { SubagentTasks } from "#core/subagent/adapter/tasks"
import { SubagentControl } from "#core/subagent/control"
import { RunRegistry } from "#core/subagent/run/registry"
import { SubagentDraft } from "#core/subagent/store/draft"
import { SubagentLedger } from "#core/subagent/store/ledger"
import { SuperviseTool } from "#core/tool/supervise"
import { amend } from "./graph"
import type { MakeHost } from "./plugin-session"
import { add, supervisor, type List } from "./plugins"

export const graph = amend([
  { node: supervisor, deps: [SubagentControl.node, SubagentTasks.node] },
  { node: "@opencode/Plugin", deps: [RunRegistry.node, SubagentDraft.node, SubagentLedger.node] },
])

export const pluginHost =
  (make: MakeHost): MakeHost =>
  (...args) =>
    Effect.gen(function* () {
      const host = yield* make(...args)
      const interrupt = yield* PluginSubagentSession.interrupt(host.session.interrupt)
      return { ...host, session: { ...host.session, interrupt, fork: yield* PluginSubagentSession.fork } }
    })

export const plugins = (list: List): List => add(list, SuperviseTool.Plugin)
