import { Effect, Layer } from "effect"
import { PluginSubagentSession } from "#core/plugin/subagent-session"
import { SessionObserver } from "#core/session/observer"
import { SubagentTasks } from "#core/subagent/adapter/tasks"
import { SubagentControl } from "#core/subagent/control"
import { SubagentStatus } from "#core/subagent/read/status"
import { RunRegistry } from "#core/subagent/run/registry"
import { SubagentDraft } from "#core/subagent/store/draft"
import { SubagentLedger } from "#core/subagent/store/ledger"
import { SubagentWiring } from "#core/subagent/wiring"
import { SuperviseTool } from "#core/tool/supervise"
import { restart, type Amendment } from "./graph"
import type { MakeHost } from "./plugin-session"
import { supervisor } from "./plugins"

const tools: Amendment[] = [
  { node: restart, deps: [SubagentDraft.node, SubagentTasks.node] },
  {
    node: supervisor,
    deps: [
      RunRegistry.node,
      SessionObserver.node,
      SubagentControl.node,
      SubagentDraft.node,
      SubagentStatus.node,
      SubagentTasks.node,
    ],
    layer: (theirs) => Layer.provide(theirs, SubagentWiring.plugin(SuperviseTool.Plugin)),
  },
]

export const amendments: readonly Amendment[] = [
  ...tools,
  { node: "@opencode/Plugin", deps: [RunRegistry.node, SubagentDraft.node, SubagentLedger.node] },
]

export const pluginHost =
  (make: MakeHost): MakeHost =>
  (...args) =>
    Effect.gen(function* () {
      const host = yield* make(...args)
      const interrupt = yield* PluginSubagentSession.interrupt(host.session.interrupt)
      return { ...host, session: { ...host.session, interrupt, fork: yield* PluginSubagentSession.fork } }
    })
