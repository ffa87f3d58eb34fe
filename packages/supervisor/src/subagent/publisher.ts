export * as SubagentPublisher from "./publisher.js"

import { Effect, Queue, Semaphore } from "effect"
import { SessionObserver } from "../session/observer.js"
import { RunRegistry } from "./run/registry.js"
import { SubagentLedger } from "./store/ledger.js"
import { SubagentRetry } from "./store/retry.js"
import type { SubagentRows } from "./store/rows.js"

export interface Stored {
  readonly row: SubagentRows.Row
  /** The session had a run in this process when its row was read. */
  readonly running: boolean
}

/** What the events that wait together have read. A busy store makes every read queue, so they share theirs. */
interface Batch {
  readonly childIDs: Set<string>
  rows?: ReadonlyMap<string, Stored>
  readonly costs: Map<string, number>
  readonly events: Array<() => Effect.Effect<unknown>>
}

const empty = (): Batch => ({ childIDs: new Set(), costs: new Map(), events: [] })

/** Publishes in order, and outside the listener that saw the change, which has a publisher waiting for it. */
export const make = Effect.gen(function* () {
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const lock = yield* Semaphore.make(1)
  const bell = yield* Queue.dropping<void>(1)
  const next = { batch: empty() }

  const flush = lock.withPermit(
    Effect.suspend(() => {
      const { events } = next.batch
      next.batch = empty()
      return Effect.forEach(events, SessionObserver.guard, { discard: true })
    }),
  )
  yield* Queue.take(bell).pipe(Effect.andThen(flush), Effect.forever, Effect.forkScoped)

  const push = (publish: () => Effect.Effect<unknown>) => {
    next.batch.events.push(publish)
    Queue.offerUnsafe(bell, undefined)
  }

  const rowsOf = Effect.fnUntraced(function* (batch: Batch) {
    if (batch.rows) return batch.rows
    const rows = yield* SubagentRetry.persist(ledger.some([...batch.childIDs]))
    batch.rows = new Map(rows.map((row) => [row.id, { row, running: registry.get(row.id)?.run !== undefined }]))
    return batch.rows
  })

  const costOf = Effect.fnUntraced(function* (batch: Batch, rootID: string) {
    const cost = batch.costs.get(rootID) ?? (yield* ledger.costBelow(rootID))
    batch.costs.set(rootID, cost)
    return cost
  })

  return {
    flush,

    /** Queues an event that needs a child's row. It is dropped if the child is gone by then. */
    child(sessionID: string, publish: (stored: Stored) => Effect.Effect<unknown>): void {
      const { batch } = next
      batch.childIDs.add(sessionID)
      push(() =>
        Effect.flatMap(rowsOf(batch), (rows) => {
          const stored = rows.get(sessionID)
          return stored ? publish(stored) : Effect.void
        }),
      )
    },

    /** Queues an event with a tree's cost. A status light needs the tree most when the store fails, so it goes without. */
    tree(rootID: string, publish: (cost: number | undefined) => Effect.Effect<unknown>): void {
      const { batch } = next
      push(() => Effect.catchDefect(costOf(batch, rootID), () => Effect.undefined).pipe(Effect.flatMap(publish)))
    },
  }
})
