export * as SessionLineage from "./lineage.js"

import type { Event } from "@opencode/schema/event"
import type { Session } from "@opencode/schema/session"
import { Cause, Effect, Predicate } from "effect"
import type { Database } from "#host/database"
import { eq } from "#host/drizzle"
import type { SessionTable } from "#host/session-sql"

const CACHE_SIZE = 2048

export interface Info {
  readonly sessionID: Session.ID
  readonly parentID: Session.ID
  readonly rootSessionID: Session.ID
}

const field = (value: unknown, key: string): unknown => (Predicate.hasProperty(value, key) ? value[key] : undefined)

function remember<Value>(cache: Map<unknown, Value>, key: unknown, value: Value) {
  if (cache.size >= CACHE_SIZE) cache.delete(cache.keys().next().value)
  cache.set(key, value)
  return value
}

/** The bus passes the table in, because it cannot import it statically. */
export function make(db: Database.Interface["db"], table: typeof SessionTable) {
  // A root is `null`. A deleted session stays, because its shells and wake-ups report after `session.deleted`.
  const sessions = new Map<unknown, Info | null>()
  // `shell.exited` and `shell.deleted` name only the shell.
  const shells = new Map<unknown, Session.ID>()

  const link = Effect.fnUntraced(function* (sessionID: Session.ID, parentID: unknown) {
    if (typeof parentID !== "string") return remember(sessions, sessionID, null)
    const parent = parentID as Session.ID
    const rootSessionID = (yield* get(parent))?.rootSessionID ?? parent
    return remember(sessions, sessionID, { sessionID, parentID: parent, rootSessionID })
  })

  const get = Effect.fnUntraced(function* (sessionID: Session.ID): Effect.fn.Return<Info | null | undefined> {
    if (sessions.has(sessionID)) return sessions.get(sessionID)
    const query = db.select({ parentID: table.parent_id }).from(table).where(eq(table.id, sessionID))
    const row = yield* query.get().pipe(Effect.orDie)
    return row && (yield* link(sessionID, row.parentID))
  })

  const subject = (event: Event.Payload) => {
    if (event.type === "form.created") return field(field(event.data, "form"), "sessionID")
    if (event.type === "shell.created") return field(field(field(event.data, "info"), "metadata"), "sessionID")
    if (event.type.startsWith("shell.")) return shells.get(field(event.data, "id"))
    return field(event.data, "sessionID")
  }

  const marked = (event: Event.Payload, lineage: Info) => {
    if (event.type === "shell.created") remember(shells, field(field(event.data, "info"), "id"), lineage.sessionID)
    if (event.type === "shell.deleted") shells.delete(field(event.data, "id"))
    return { ...event, metadata: { ...event.metadata, lineage: { ...lineage } } }
  }

  const add = Effect.fnUntraced(function* (event: Event.Payload, sessionID: Session.ID) {
    const created = event.type === "session.created"
    const lineage = yield* created ? link(sessionID, field(event.data, "parentID")) : get(sessionID)
    return lineage ? marked(event, lineage) : event
  })

  return {
    subject,
    /** A copy with `metadata.lineage` if the event is about a descendant, else the event. It must see every event. */
    annotate(event: Event.Payload, sessionID = subject(event)): Effect.Effect<Event.Payload> {
      if (typeof sessionID !== "string") return Effect.succeed(event)
      const known = event.type === "session.created" ? undefined : sessions.get(sessionID)
      if (known === null) return Effect.succeed(event)
      if (known) return Effect.succeed(marked(event, known))
      // The event may be committed already, so it has to go out even without its lineage.
      return Effect.catchDefect(add(event, sessionID as Session.ID), (defect) =>
        Effect.logError("Failed to add session lineage", Cause.die(defect)).pipe(Effect.as(event)),
      )
    },
    /** Call it before a session's row is deleted. Its children go after it, when their rows no longer lead to the root. */
    retain: Effect.fnUntraced(function* (sessionID: Session.ID) {
      const query = db.select({ id: table.id }).from(table).where(eq(table.parent_id, sessionID))
      const children = yield* query.all().pipe(Effect.orDie)
      yield* Effect.forEach([sessionID, ...children.map((child) => child.id)], get, { discard: true })
    }),
  }
}
