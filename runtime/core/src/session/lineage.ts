export * as SessionLineage from "./lineage.js"

import type { Location } from "@opencode/schema/location"
import { Context, Effect, Layer, Predicate } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import type { Session } from "#host/session"
import { SessionEvent } from "#host/session-event"
import { SessionObserver } from "./observer.js"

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
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SessionLineage") {}

const field = (value: unknown, key: string): unknown => (Predicate.hasProperty(value, key) ? value[key] : undefined)

/** Finds the session that an event is about by the shape of its data, so a new event type needs no change here. */
export function subject(data: unknown, depth = 2): string | undefined {
  if (!Predicate.isObject(data)) return undefined
  if (typeof data.sessionID === "string") return data.sessionID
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

/** Must be built right after the bus: its listener and its projector have to be the first. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const database = yield* Database.Service
    const sql = database.db.$client
    const scope = yield* Effect.scope
    const nodes = new Map<string, Node>()
    const shells = new Map<unknown, string>()

    const load = Effect.fnUntraced(function* (sessionID: string) {
      const [row] = yield* sql<{
        id: Session.ID
        parent_id: Session.ID | null
        directory: Location.Ref["directory"]
        workspace_id: Location.Ref["workspaceID"] | null
      }>`select id, parent_id, directory, workspace_id from session_v2 where id = ${sessionID}`.pipe(Effect.orDie)
      if (!row) return undefined
      const parent = row.parent_id ? yield* get(row.parent_id) : undefined
      const node: Node = {
        sessionID: row.id,
        parentID: row.parent_id ?? undefined,
        rootSessionID: parent?.rootSessionID ?? row.parent_id ?? row.id,
        location: { directory: row.directory, ...(row.workspace_id ? { workspaceID: row.workspace_id } : {}) },
        deleted: false,
      }
      if (nodes.size >= CACHE_SIZE) nodes.delete(nodes.keys().next().value ?? "")
      nodes.set(sessionID, node)
      return node
    })

    const get: Interface["get"] = (sessionID) =>
      Effect.suspend(() => (nodes.has(sessionID) ? Effect.succeed(nodes.get(sessionID)) : load(sessionID)))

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

    // The row is gone when `session.deleted` reaches a listener, so read it while it is there.
    yield* bus.project(SessionEvent.Deleted, (event) => SessionObserver.guard(() => get(event.data.sessionID)))

    yield* SessionObserver.listen(
      bus,
      Effect.fnUntraced(function* (event) {
        const sessionID = subject(event.data) ?? shells.get(field(event.data, "id"))
        if (sessionID === undefined) return
        if (event.type === "session.created" || event.type === "session.moved") nodes.delete(sessionID)
        if (event.type === "session.deleted") yield* bury(sessionID)
        const added = metadata(yield* get(sessionID))
        if (!added) return
        if (event.type === "shell.created") shells.set(event.data.info.id, sessionID)
        if (event.type === "shell.deleted") shells.delete(event.data.id)
        // In place, because the bus routes an event by its identity; after the commit, because projectors store metadata.
        Object.assign(event, { metadata: { ...event.metadata, ...added } })
      }),
    )

    return Service.of({ get })
  }),
)

export const node = makeGlobalNode({ service: Service, layer, deps: [Bus.node, Database.node] })
