export * as ChangesLocks from "./locks.js"

import { Effect, Semaphore } from "effect"

export type Locks = Effect.Success<typeof make>

/**
 * Runs work while it holds some keys. All take them in one order, so that no two wait for each other. An `RcMap` would
 * copy all of opencode's services for each key, and give the work a scope that is not its own.
 */
export const make = Effect.sync(() => {
  const locks = new Map<string, { readonly lock: Semaphore.Semaphore; users: number }>()

  const holding = <A, E>(work: Effect.Effect<A, E>, key: string) =>
    Effect.acquireUseRelease(
      Effect.sync(() => {
        const entry = locks.get(key) ?? { lock: Semaphore.makeUnsafe(1), users: 0 }
        locks.set(key, entry)
        entry.users++
        return entry
      }),
      ({ lock }) => lock.withPermit(work),
      (entry) => Effect.sync(() => --entry.users === 0 && locks.delete(key)),
    )

  return <A, E>(keys: Iterable<string>, work: Effect.Effect<A, E>): Effect.Effect<A, E> =>
    [...new Set(keys)].toSorted().reduce(holding, work)
})
