export * as SessionLineage from "./lineage.js"

import type { Event } from "@opencode/schema/event"
import type { Location } from "@opencode/schema/location"
import { Cause, Context, Effect, Layer, Predicate } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Database } from "#host/database"
import { eq } from "#host/drizzle"
import type { Session } from "#host/session"
import { SessionTable } from "#host/session-sql"

const CACHE_SIZE = 2048
// A deleted session's shells and wake-ups report a moment after `session.deleted`.
const LATE_EVENTS = "5 seconds"

export interface Node {
  readonly sessionID: Session.ID
  readonly parentID?: Session.ID
  readonly rootSessionID: Session.ID
  readonly location: Location.Ref
  readonly deleted: boolean
}

export interface Interface {
  readonly get: (sessionID: string) => Effect.Effect<Node | undefined>
  /** Reads what the last events of a session need. Call it before its row is deleted. */
  readonly retain: (sessionID: Session.ID) => Effect.Effect<void>
  /** A copy with `metadata.lineage` if the event is about a descendant, else the event. It must see every event. */
  readonly annotate: (event: Event.Payload) => Effect.Effect<Event.Payload>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SessionLineage") {}

const field = (value: unknown, key: string): unknown => (Predicate.hasProperty(value, key) ? value[key] : undefined)

/** Finds the session that an event is about by the shape of its data, so a new event type needs no change here. */
export function subject(data: unknown, depth = 2): string | undefined {
  if (!Predicate.isObject(data)) return undefined
  if (typeof data.sessionID === "string") return data.sessionID
  if (typeof data.childSessionID === "string") return data.childSessionID
  if (depth === 0) return undefined
  return Object.values(data)
    .map((value) => subject(value, depth - 1))
    .find(Predicate.isNotUndefined)
}

/** The metadata of an event about this session; none for a root. */
export const metadata = (node: Node | undefined) =>
  node?.parentID && {
    lineage: { sessionID: node.sessionID, parentID: node.parentID, rootSessionID: node.rootSessionID },
  }

export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const database = yield* Database.Service
    const scope = yield* Effect.scope
    const nodes = new Map<string, Node>()
    // `shell.exited` and `shell.deleted` name only the shell.
    const shells = new Map<unknown, string>()

    const load = Effect.fnUntraced(function* (sessionID: Session.ID) {
      const row = yield* database.db
        .select({
          parentID: SessionTable.parent_id,
          directory: SessionTable.directory,
          workspaceID: SessionTable.workspace_id,
        })
        .from(SessionTable)
        .where(eq(SessionTable.id, sessionID))
        .get()
        .pipe(Effect.orDie)
      if (!row) return undefined
      const parent = row.parentID ? yield* get(row.parentID) : undefined
      const node: Node = {
        sessionID,
        parentID: row.parentID ?? undefined,
        rootSessionID: parent?.rootSessionID ?? row.parentID ?? sessionID,
        location: {
          directory: row.directory as Location.Ref["directory"],
          ...(row.workspaceID ? { workspaceID: row.workspaceID } : {}),
        },
        deleted: false,
      }
      if (nodes.size >= CACHE_SIZE) nodes.delete(nodes.keys().next().value ?? "")
      nodes.set(sessionID, node)
      return node
    })

    // An event may name anything as its session. What is no ID has no row.
    const get: Interface["get"] = (sessionID) =>
      Effect.suspend(() =>
        nodes.has(sessionID) ? Effect.succeed(nodes.get(sessionID)) : load(sessionID as Session.ID),
      )

    const retain = Effect.fnUntraced(function* (sessionID: Session.ID) {
      yield* get(sessionID)
      // Children may be deleted after their parent, when their rows no longer lead to the root.
      const children = yield* database.db
        .select({ id: SessionTable.id })
        .from(SessionTable)
        .where(eq(SessionTable.parent_id, sessionID))
        .all()
        .pipe(Effect.orDie)
      yield* Effect.forEach(children, (child) => get(child.id), { discard: true })
    })

    const bury = Effect.fnUntraced(function* (sessionID: string) {
      const node = nodes.get(sessionID)
      if (!node) return
      nodes.set(sessionID, { ...node, deleted: true })
      yield* Effect.sync(() => {
        if (!nodes.get(sessionID)?.deleted) return
        nodes.delete(sessionID)
        for (const [shellID, owner] of shells) if (owner === sessionID) shells.delete(shellID)
      }).pipe(Effect.delay(LATE_EVENTS), Effect.forkIn(scope))
    })

    const annotate = Effect.fnUntraced(function* (event: Event.Payload) {
      const sessionID = subject(event.data) ?? shells.get(field(event.data, "id"))
      if (sessionID === undefined) return event
      if (event.type === "session.created" || event.type === "session.moved") nodes.delete(sessionID)
      if (event.type === "session.deleted") yield* bury(sessionID)
      const added = metadata(yield* get(sessionID))
      if (!added) return event
      if (event.type === "shell.created") shells.set(field(field(event.data, "info"), "id"), sessionID)
      if (event.type === "shell.deleted") shells.delete(field(event.data, "id"))
      return { ...event, metadata: { ...event.metadata, ...added } }
    })

    return Service.of({
      get,
      retain,
      // The event may be committed already, so it has to go out even without its lineage.
      annotate: (event) =>
        Effect.catchDefect(annotate(event), (defect) =>
          Effect.logError("Failed to add session lineage", Cause.die(defect)).pipe(Effect.as(event)),
        ),
    })
  }),
)

export const node = makeGlobalNode({ service: Service, layer, deps: [Database.node] })
