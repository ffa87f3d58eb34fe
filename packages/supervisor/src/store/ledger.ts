export * as SubagentLedger from "./ledger.js"

import type { Session } from "@opencode/schema/session"
import { Context, Effect, FiberMap, Layer, Predicate, Semaphore } from "effect"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentFamily } from "./family.js"
import { SubagentOwner } from "./owner.js"
import { LedgerPatch } from "./patch.js"
import { SubagentRetry } from "./retry.js"
import { SubagentRows } from "./rows.js"
import { SubagentStorage } from "./storage.js"

type Patch = LedgerPatch.Of<SubagentRows.Ledger>

/** A function is given the ledger as it is by then. */
export type Change = Patch | ((ledger: SubagentRows.Ledger) => Patch)

/** A ledger that has changes which the store lacks, or whose child this process runs and so alone writes. */
interface Open {
  stored?: SubagentRows.Ledger
  readonly changes: Change[]
  /** One of the changes is worth a write of its own. */
  due?: boolean
  readonly lock: Semaphore.Semaphore
}

export const SUFFIX = "/ledger"
export const decode = SubagentStorage.decoder(SubagentRows.Ledger)

const apply = (ledger: SubagentRows.Ledger, change: Change): SubagentRows.Ledger =>
  LedgerPatch.apply<SubagentRows.Ledger>(ledger, typeof change === "function" ? change(ledger) : change)

// It is not decoded, since a store may have thousands.
function isTroubled({ key, value }: SubagentStorage.Entry): boolean {
  const { runs, last = 0, shells = {} }: SubagentRows.Ledger = key.endsWith(SUFFIX) ? Object(value) : {}
  const run = runs?.[last]
  return Object.keys(shells ?? {}).length > 0 || (run !== undefined && (run?.unresolved ?? !run?.ending))
}

const make = Effect.gen(function* () {
  const host = yield* Host.Service
  const observer = yield* SessionObserver.Service
  const family = yield* SubagentFamily.Service
  const storage = yield* SubagentStorage.make
  const writers = yield* FiberMap.makeRuntime<never, string>()
  const open = new Map<string, Open>()

  const load = (sessionID: string) =>
    Effect.map(Effect.flatMap(storage.get(sessionID + SUFFIX), decode), (ledger): SubagentRows.Ledger => ledger ?? {})

  const write = Effect.fnUntraced(function* (sessionID: string, entry: Open) {
    while (entry.changes.length > 0 && !family.isDeleted(sessionID)) {
      const before = entry.stored ?? (yield* load(sessionID))
      const taken = entry.changes.length
      const after = entry.changes.reduce(apply, before)
      if (after !== before) yield* storage.put(sessionID + SUFFIX, after)
      entry.stored = after
      entry.changes.splice(0, taken)
    }
    entry.due = false
    const ours = entry.stored?.owner && SubagentOwner.isSelf(entry.stored.owner)
    if (open.get(sessionID) === entry && (!ours || family.isDeleted(sessionID))) open.delete(sessionID)
  }, Effect.uninterruptible)

  const flush = (sessionID: string) =>
    Effect.suspend(() => {
      const entry = open.get(sessionID)
      return entry ? entry.lock.withPermit(write(sessionID, entry)) : Effect.void
    })

  const add = (sessionID: string, change: Change, due = true) => {
    const entry = open.get(sessionID) ?? { changes: [], lock: Semaphore.makeUnsafe(1) }
    open.set(sessionID, entry)
    const idle = entry.stored && entry.changes.length === 0 && apply(entry.stored, change) === entry.stored
    entry.due ||= due && !idle
    return !idle && entry.changes.push(change) > 0
  }

  const writeAll = Effect.fnUntraced(function* (sessionID: string) {
    yield* Effect.yieldNow
    do yield* SubagentRetry.persist(flush(sessionID))
    while (open.get(sessionID)?.changes.length)
  })

  const keepTrying = (sessionID: string) =>
    void writers(
      sessionID,
      SessionObserver.guard(() => writeAll(sessionID)),
      { onlyIfMissing: true },
    )

  /** Waits for one try at writing all changes so far. What the store refuses is written when it is back. */
  const saved = (sessionID: string) =>
    Effect.catch(SubagentRetry.attempt(flush(sessionID)), () => Effect.sync(() => keepTrying(sessionID)))

  /** With the changes that the store does not have yet. */
  const read = Effect.fnUntraced(function* (sessionID: string) {
    const before = open.get(sessionID)
    const stored = before?.stored ?? (yield* load(sessionID))
    if (before) before.stored ??= stored
    const entry = open.get(sessionID) ?? before
    return entry ? entry.changes.reduce(apply, entry.stored ?? stored) : stored
  })

  const rows = (sessions: readonly Session.Info[]) =>
    Effect.map(
      Effect.forEach(sessions, (info) => Effect.map(read(info.id), (ledger) => SubagentRows.of(info, ledger))),
      (found) => found.toSorted(SubagentRows.oldestFirst),
    )

  const get = (sessionID: string) =>
    Effect.flatMap(family.read(sessionID), (info) => Effect.map(rows(info ? [info] : []), (found) => found.at(0)))

  yield* observer.each({ "session.deleted": ({ data }) => flush(data.sessionID) })
  yield* Effect.addFinalizer(() => Effect.forEach([...open.keys()], (id) => SessionObserver.guard(() => flush(id))))

  return {
    /** Changes a child's ledger. Changes that are made together share one write, a moment later. */
    note: (sessionID: string, change: Change): void => void (add(sessionID, change) && keepTrying(sessionID)),
    /** Changes it with its next write, whenever that is. */
    along: (sessionID: string, change: Change): void => void add(sessionID, change, false),
    /** Changes it, and waits for one try at writing it. */
    save: (sessionID: string, change: Change) => Effect.suspend(() => (add(sessionID, change), saved(sessionID))),
    saved,
    /** Waits until the store has all that was noted or saved so far, however long it is down. */
    stored: (sessionID: string) =>
      Effect.suspend(() => (open.get(sessionID)?.due ? SubagentRetry.persist(flush(sessionID)) : Effect.void)),
    read,
    rows,
    get,
    /** The IDs of the children whose last run went wrong and was not dismissed, or that have left commands behind. */
    troubled: Effect.map(
      storage.scan("", isTroubled),
      (found) => new Set(found.map(({ key }) => key.slice(0, -SUFFIX.length))),
    ),
    /** Those of these sessions that still exist, oldest first. */
    some: (ids: readonly string[]) =>
      Effect.flatMap(Effect.forEach(ids, family.read), (found) => rows(found.filter(Predicate.isNotUndefined))),
    children: (parentID: Session.ID) => Effect.flatMap(host.session.list({ parentID }), rows),
    descendants: (sessionID: Session.ID) => Effect.flatMap(family.below(sessionID), rows),
  }
})

export type Interface = Effect.Success<typeof make>

/** Keeps what must outlive this process: who runs a child, how it was launched, and how its runs ended. */
export class Service extends Context.Service<Service, Interface>()("@opencode/Supervisor/Ledger") {}

export const layer = Layer.effect(Service, make)
