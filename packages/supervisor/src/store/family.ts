export * as SubagentFamily from "./family.js"

import type { Location } from "@opencode/schema/location"
import type { Session } from "@opencode/schema/session"
import { Clock, Context, DateTime, Effect, Layer, Schema, Semaphore } from "effect"
import type { Event } from "#api/powers"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentRows } from "./rows.js"
import { SubagentStorage } from "./storage.js"

const KEPT_NODES = 4096
const KEPT_TREES = 16
// In milliseconds. Another server on the same store sends no events, so a tree is read again this often.
const TREE_LIFE = 60_000

export interface Node {
  readonly id: Session.ID
  readonly parentID?: Session.ID
  readonly rootID: Session.ID
  readonly location: Location.Ref
}

/** The descendants of one root, with those of them that have changed since they were read. */
interface Tree {
  readonly members: Map<string, Session.Info>
  readonly stale: Set<Session.ID>
  readonly lock: Semaphore.Semaphore
  readAt?: number
  /** The member whose row is being read, or true for all. */
  reading?: Session.ID | boolean
}

type Execution = Extract<Event, { type: `session.execution.${string}` }>

const decodeDeleted = SubagentStorage.decoder(Schema.Struct({ cost: Schema.Finite }))

function keep<A>(cache: Map<string, A>, size: number, key: string, value: A): A {
  cache.delete(key)
  if (cache.size >= size) cache.delete(cache.keys().next().value ?? "")
  cache.set(key, value)
  return value
}

const make = Effect.gen(function* () {
  const host = yield* Host.Service
  const observer = yield* SessionObserver.Service
  const storage = yield* SubagentStorage.make
  const nodes = new Map<string, Node>()
  const trees = new Map<string, Tree>()
  const deleted = new Map<string, true>()

  // An event or a caller may name anything as a session. What is no ID has no row.
  const read = (sessionID: string) =>
    sessionID.startsWith("ses")
      ? Effect.orElseSucceed(host.session.get(sessionID as Session.ID), () => undefined)
      : Effect.undefined

  const place = Effect.fnUntraced(function* (info: Omit<Node, "rootID">): Effect.fn.Return<Node> {
    const { id, parentID, location } = info
    const rootID = (parentID && (yield* get(parentID)))?.rootID ?? parentID ?? id
    return keep(nodes, KEPT_NODES, id, { id, parentID, rootID, location })
  })

  /** Where a session stands. It is still known for a while after the session is deleted. */
  const get = (sessionID: string): Effect.Effect<Node | undefined> =>
    Effect.suspend(() =>
      nodes.has(sessionID)
        ? Effect.succeed(nodes.get(sessionID))
        : Effect.flatMap(read(sessionID), (info) => (info ? place(info) : Effect.undefined)),
    )

  /** From the parent up to the root. */
  const ancestors = Effect.fnUntraced(function* (sessionID: string) {
    const chain = [yield* get(sessionID)]
    for (const node of chain) if (node?.parentID) chain.push(yield* get(node.parentID))
    return chain.slice(1).flatMap((node) => node?.id ?? [])
  })

  /** All descendants, as the store has them now. */
  const below = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const found = new Map((yield* host.session.list({ parentID: sessionID })).map((info) => [info.id, info]))
    for (const id of found.keys())
      for (const info of yield* host.session.list({ parentID: id })) found.set(info.id, info)
    return [...found.values()]
  })

  const refresh = Effect.fnUntraced(function* (rootID: Session.ID, tree: Tree) {
    const now = yield* Clock.currentTimeMillis
    if (tree.readAt === undefined || Math.abs(now - tree.readAt) > TREE_LIFE) {
      tree.reading = true
      const all = yield* below(rootID)
      tree.members.clear()
      for (const info of all) tree.members.set(info.id, info)
      tree.readAt = now
    }
    for (const id of Array.from(tree.stale)) {
      tree.stale.delete(id)
      tree.reading = id
      const info = yield* Effect.onError(read(id), () => Effect.sync(() => tree.stale.add(id)))
      if (info) tree.members.set(id, info)
    }
    tree.reading = false
    return tree.members
  })

  const withTree = <A>(rootID: Session.ID, use: (members: ReadonlyMap<string, Session.Info>) => Effect.Effect<A>) =>
    Effect.suspend(() => {
      const tree = trees.get(rootID) ?? { members: new Map(), stale: new Set(), lock: Semaphore.makeUnsafe(1) }
      return keep(trees, KEPT_TREES, rootID, tree).lock.withPermit(Effect.flatMap(refresh(rootID, tree), use))
    })

  /** The descendants of a root, at the cost of reading only those that have changed. */
  const members = (rootID: Session.ID) => withTree(rootID, Effect.succeed)

  const deletedCost = (rootID: string) =>
    Effect.map(Effect.flatMap(storage.get(`${rootID}/deleted`), decodeDeleted), (stored) => stored?.cost ?? 0)

  /** What all descendants of this session's root have cost, deleted ones included. */
  const spent = Effect.fnUntraced(function* (sessionID: string) {
    const rootID = (yield* get(sessionID))?.rootID
    if (!rootID) return 0
    return yield* withTree(rootID, (all) => Effect.map(deletedCost(rootID), (gone) => gone + cost(all.values())))
  })

  const changed = ({ data }: { readonly data: { readonly sessionID: Session.ID } }) =>
    trees.size === 0
      ? undefined
      : Effect.map(get(data.sessionID), (node) => node?.parentID && trees.get(node.rootID)?.stale.add(node.id))

  /** Spares a query, where the event says all that has changed. A query that is under way may undo that. */
  const update = (sessionID: Session.ID, change: (info: Session.Info) => Partial<Session.Info>) => {
    const tree = trees.get(nodes.get(sessionID)?.rootID ?? "")
    const info = tree?.members.get(sessionID)
    if (!tree || !info || tree.reading === true || tree.reading === sessionID) return changed({ data: { sessionID } })
    return void tree.members.set(sessionID, { ...info, ...change(info) })
  }

  const stamp = ({ data, created }: Execution, field: "busy" | "idle", outcome?: Session.Info["outcome"]) =>
    update(data.sessionID, (info) => ({
      outcome: outcome ?? info.outcome,
      time: { ...info.time, [field]: DateTime.makeUnsafe(created) },
    }))

  /** The new total follows as an event, but a limit on the tree's cost is checked before that. */
  const charged = (event: { readonly data: { readonly sessionID: Session.ID; readonly cost?: number } }) =>
    event.data.cost ? changed(event) : undefined

  /** A deleted subagent's cost moves to its root, where `limits.tree_cost` goes on counting it. */
  const bury = Effect.fnUntraced(function* (sessionID: Session.ID) {
    keep(deleted, KEPT_NODES, sessionID, true)
    trees.delete(sessionID)
    const [rootID, tree] = [...trees].find(([, each]) => each.members.has(sessionID)) ?? []
    if (!tree || !rootID) return
    const lost = tree.members.get(sessionID)?.cost ?? 0
    const move = Effect.flatMap(deletedCost(rootID), (cost) => storage.put(`${rootID}/deleted`, { cost: cost + lost }))
    yield* tree.lock.withPermit(Effect.suspend(() => (tree.members.delete(sessionID) && lost > 0 ? move : Effect.void)))
  })

  yield* host.hook("remove", ({ sessionID }) =>
    SessionObserver.guard(() =>
      Effect.flatMap(get(sessionID), (node) => (node?.parentID ? members(node.rootID) : Effect.void)),
    ),
  )
  yield* observer.each({
    "session.created": Effect.fnUntraced(function* (event) {
      const { parentID, rootID } = yield* place({ ...event.data, id: event.data.sessionID })
      // A tree is read when it gets a child, which takes one query for each that it has by then.
      yield* parentID && !trees.has(rootID) ? members(rootID) : (changed(event) ?? Effect.void)
    }),
    "session.moved": ({ data }) => void nodes.delete(data.sessionID),
    "session.deleted": ({ data }) => bury(data.sessionID),
    "session.renamed": changed,
    "session.agent.selected": changed,
    "session.model.selected": changed,
    "session.usage.updated": ({ data: { sessionID, cost, tokens } }) => update(sessionID, () => ({ cost, tokens })),
    "session.step.ended": charged,
    "session.step.failed": charged,
    "session.compaction.ended": charged,
    "session.compaction.failed": charged,
    "session.execution.started": (event) => stamp(event, "busy"),
    "session.execution.succeeded": (event) => stamp(event, "idle", "succeeded"),
    "session.execution.failed": changed,
    "session.execution.interrupted": changed,
  })

  return { read, get, ancestors, below, members, spent, isDeleted: (sessionID: string) => deleted.has(sessionID) }
})

export const cost = (sessions: Iterable<{ readonly cost: number }>): number =>
  [...sessions].reduce((sum, each) => sum + each.cost, 0)

/** For each of these sessions that has descendants among them, how many it has and what they have cost. */
export function totals(sessions: ReadonlyMap<string, Pick<Session.Info, "parentID" | "cost">>) {
  const found = new Map<string, { sessions: number; cost: number }>()
  for (const { parentID, cost } of sessions.values())
    for (let id = parentID, depth = 0; id && depth++ <= sessions.size; id = sessions.get(id)?.parentID) {
      const before = found.get(id) ?? { sessions: 0, cost: 0 }
      found.set(id, { sessions: before.sessions + 1, cost: before.cost + cost })
    }
  return found
}

/** The copies among these sessions, by the ID of their source, oldest first. */
export const forks = (sessions: Iterable<Session.Info>) =>
  Map.groupBy(
    [...sessions]
      .filter(SubagentRows.sourceOf)
      .map((info) => SubagentRows.of(info))
      .toSorted(SubagentRows.oldestFirst),
    (row) => row.forkedFrom,
  )

/** Both for one of these sessions. Most have neither. */
export function relatives(sessions: ReadonlyMap<string, Session.Info>, id: string) {
  for (const each of sessions.values())
    if (each.parentID === id || SubagentRows.sourceOf(each) === id)
      return { below: totals(sessions).get(id), forks: forks(sessions.values()).get(id) }
  return {}
}

/** Knows how sessions are related, and what each tree has cost. */
export class Service extends Context.Service<Service>()("@opencode/Supervisor/Family", { make }) {}

export const layer = Layer.effect(Service, make)
