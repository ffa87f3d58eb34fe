export * as PluginHost from "./host.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import { LayerNode } from "@opencode/util/effect/layer-node"
import { Effect } from "effect"
import type { SessionDomain } from "../../../plugin/src/effect/session.js"
import type { Plugin } from "../plugin.js"
import { Session } from "../session.js"

export const make = Effect.fnUntraced(function* (plugins: Plugin.Interface, name: string) {
  const sessions = yield* Session.Service
  const session: SessionDomain = {
    hook: "nothing",
    get: (ref) => sessions.get(ref.sessionID),
    interrupt: (ref) => Effect.map(sessions.interrupt(ref.sessionID), (interrupted) => ({ interrupted })),
    switchAgent: Effect.die,
  }
  return { session, plugins, name } as unknown as Context
})

export const requirements = LayerNode.group([Session.node])
