import { Effect, Layer, Schema } from "effect"
import { SessionStatusPublisher } from "./session/status-event"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Session } from "#host/session"
import { SessionStore } from "#host/session-store"
import { node as lineage } from "./event-lineage"
import type { Amendment } from "./graph"
import { ServerHooks } from "./server-hooks"

/** Without these in the event's schema, Promise plugins would not get them. */
export const ancestry = (host: { readonly SessionID: Schema.Top }): Schema.Struct.Fields => ({
  parentID: Schema.optionalKey(host.SessionID),
  rootSessionID: Schema.optionalKey(host.SessionID),
})

const status = makeGlobalNode({
  name: "session-status",
  layer: Layer.effectDiscard(
    Effect.gen(function* () {
      // 2.2.5 has no flags, and our binary always publishes the status.
      const announce = yield* SessionStatusPublisher.make(() => Effect.succeed(true))
      // In a hook, so that the last status comes before the deletion.
      yield* (yield* ServerHooks.Service).hook("event", (event) =>
        event.type === "session.deleted"
          ? Effect.ignoreCause(announce(event.data.sessionID, event), { log: true })
          : Effect.void,
      )
    }),
  ),
  deps: [Bus.node, ServerHooks.node, SessionStore.node, lineage],
})

export const amendments: readonly Amendment[] = [{ node: Session.node, deps: [status] }]
