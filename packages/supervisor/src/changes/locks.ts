export * as ChangesLocks from "./locks.js"

import { Effect, RcMap, Semaphore } from "effect"

export type Locks = Effect.Success<typeof make>

/** Runs work while it holds some keys. All take them in one order, so that no two wait for each other. */
export const make = Effect.map(
  RcMap.make({ lookup: (_key: string) => Semaphore.make(1) }),
  (locks) =>
    <A, E>(keys: Iterable<string>, work: Effect.Effect<A, E>): Effect.Effect<A, E> =>
      [...new Set(keys)]
        .toSorted()
        .reduce(
          (inner, key) => Effect.scoped(Effect.flatMap(RcMap.get(locks, key), (lock) => lock.withPermit(inner))),
          work,
        ),
)
