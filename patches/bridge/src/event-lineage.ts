import { Cause, Effect, Layer, Predicate } from "effect"
import { SessionLineage } from "./session/lineage"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import { SessionEvent } from "#host/session-event"
import { SessionProjector } from "#host/session-projector"
import { SessionTable } from "#host/session-sql"
import type { Amendment } from "./graph"
import { ServerHooks } from "./server-hooks"

/** Finds the session that an event names by the shape of its data. The events of plugins can have any shape. */
export function named(data: unknown, depth = 2): string | undefined {
  if (!Predicate.isObject(data)) return undefined
  if (typeof data.sessionID === "string") return data.sessionID
  if (typeof data.childSessionID === "string") return data.childSessionID
  if (depth === 0) return undefined
  return Object.values(data)
    .map((value) => named(value, depth - 1))
    .find(Predicate.isNotUndefined)
}

/** In source the bus adds the lineage. Here the first `event` hook and the first projector do. */
const attached = Effect.gen(function* () {
  const bus = yield* Bus.Service
  const lineage = SessionLineage.make((yield* Database.Service).db, SessionTable)
  yield* bus.project(SessionEvent.Deleted, ({ data }) =>
    Effect.ignoreCause(lineage.retain(data.sessionID), { log: true }),
  )
  yield* (yield* ServerHooks.Service).hook("event", (event) => {
    try {
      // In place, because a listener cannot replace the event, and the bus routes it by its identity.
      return Effect.mapEager(lineage.annotate(event, named(event.data) ?? lineage.subject(event)), (copy) => {
        if (copy !== event) Object.assign(event, { metadata: copy.metadata })
      })
    } catch (defect) {
      return Effect.logError("Failed to add session lineage", Cause.die(defect))
    }
  })
})

/** The hooks of a node that depends on this one get events with their lineage. */
export const node = makeGlobalNode({
  name: "event-lineage",
  layer: Layer.effectDiscard(attached),
  deps: [Bus.node, Database.node, ServerHooks.node],
})

export const amendments: readonly Amendment[] = [{ node: SessionProjector.node, deps: [node] }]
