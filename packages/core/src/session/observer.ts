export * as SessionObserver from "./observer.js"

import { Cause, Effect, FiberSet, Semaphore } from "effect"
import type { Bus } from "#host/bus"

/** Logs a fault instead of passing it on: watching a session must never fail the work that is watched. */
export const guard = <E>(work: () => Effect.Effect<unknown, E>): Effect.Effect<void> =>
  Effect.suspend(work).pipe(
    Effect.catchCause((cause) =>
      Cause.hasInterruptsOnly(cause) ? Effect.void : Effect.logError("session observer failed", cause),
    ),
    Effect.asVoid,
  )

/** Listens to the bus, guarded, for as long as the scope lives. */
export const listen = <E>(bus: Bus.Interface, listener: (event: Bus.Event) => Effect.Effect<unknown, E>) =>
  Effect.acquireRelease(
    bus.listen((event) => guard(() => listener(event))),
    (unsubscribe) => unsubscribe,
  )

/**
 * Runs publishes in order, after the event that caused them. One made from inside a listener would reach the stream
 * before its cause.
 */
export const outbox = Effect.gen(function* () {
  const fork = yield* FiberSet.makeRuntime()
  const lock = yield* Semaphore.make(1)
  const queue: Array<() => Effect.Effect<unknown, unknown>> = []
  const flush = lock.withPermit(Effect.suspend(() => Effect.forEach(queue.splice(0), guard, { discard: true })))
  return {
    flush,
    push(publish: () => Effect.Effect<unknown, unknown>): void {
      if (queue.push(publish) === 1) fork(Effect.andThen(Effect.yieldNow, flush))
    },
  }
})
