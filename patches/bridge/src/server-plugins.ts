import { Context, Effect, Layer } from "effect"
import type * as Powers from "#api/powers"
import { supervisor } from "#core/host/built-in"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import { Job } from "#host/job"
import { Session } from "#host/session"
import { SessionExecution } from "#host/session-execution"
import { SessionStore } from "#host/session-store"
import { node as lineage } from "./event-lineage"
import { restart, type Amendment } from "./graph"
import { ServerContext } from "./server-context"
import { ServerHooks } from "./server-hooks"
import { Turns } from "./turns"

const BUILT_IN: readonly Powers.ServerPlugin[] = [supervisor]

/** What the built-in plugins of the server add to each location. */
class Parts extends Context.Service<Parts, readonly Powers.LocationPlugin[]>()("@opencode/ServerPlugins") {}

// The seam that sees a tool's input has the bus, and no other service.
const hooksOf = new WeakMap<object, ServerHooks.Service["Service"]>()

const start = Effect.gen(function* () {
  const bus = yield* Bus.Service
  const hooks = yield* ServerHooks.Service
  const dropIdleWakeUp = yield* Turns.dropIdleWakeUp
  hooksOf.set(bus, hooks)
  const parts = yield* Effect.forEach(BUILT_IN, ({ id, server }) => Effect.flatMap(ServerContext.make(id), server))
  yield* hooks.hook("event", (event) => (Turns.isCutShort(event) ? dropIdleWakeUp(event) : Effect.void))
  return parts.flat()
})

const node = makeGlobalNode({
  service: Parts,
  layer: Layer.effect(Parts, start),
  deps: [
    Bus.node,
    Database.node,
    Job.node,
    Session.node,
    SessionExecution.node,
    lineage,
    SessionStore.node,
    ServerHooks.node,
    Turns.node,
  ],
})

export const amendments: readonly Amendment[] = [
  ...ServerHooks.amendments,
  { node: restart, deps: [node] },
  { node: "plugin-supervisor", deps: [node] },
]

type List = () => Effect.Effect<{ readonly pre: readonly unknown[] }, never, unknown>

/** Wraps the function that lists opencode's built-in plugins. */
export const withOurs =
  (list: List): List =>
  () =>
    Effect.zipWith(list(), Parts, (theirs, ours) => ({ ...theirs, pre: [...theirs.pre, ...ours] }))

export const toolInputDelta = (host: {
  readonly bus: object
  readonly step: { readonly sessionID: string }
  readonly event: { readonly id: string; readonly text: string }
}): void =>
  hooksOf.get(host.bus)?.send("input", { sessionID: host.step.sessionID, callID: host.event.id, text: host.event.text })
