export * as SubagentBacklog from "./backlog.js"

import { Effect, FiberSet } from "effect"
import { SessionObserver } from "../../session/observer.js"
import { SubagentRetry } from "./retry.js"

/**
 * Makes a write that never fails. One that the store refuses is kept in memory, and made when the store is back. Later
 * writes of its key wait behind it, so the store always holds a state that the key really had.
 */
export const make = Effect.fnUntraced(function* <A>(write: (key: string, value: A) => Effect.Effect<void>) {
  const fork = yield* FiberSet.makeRuntime()
  const waiting = new Map<string, A[]>()

  const catchUp = Effect.fnUntraced(function* (key: string) {
    for (const value of waiting.get(key) ?? [])
      yield* SessionObserver.guard(() => SubagentRetry.persist(write(key, value)))
    waiting.delete(key)
  })

  const defer = (key: string, value: A) =>
    Effect.sync(() => {
      if (waiting.get(key)?.push(value)) return
      waiting.set(key, [value])
      fork(catchUp(key))
    })

  return (key: string, value: A): Effect.Effect<void> =>
    Effect.suspend(() =>
      waiting.has(key) ? defer(key, value) : Effect.catchDefect(write(key, value), () => defer(key, value)),
    )
})
