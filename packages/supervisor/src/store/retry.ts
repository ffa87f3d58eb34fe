export * as SubagentRetry from "./retry.js"

import { Cause, Data, Effect, FiberSet, Predicate, Schedule } from "effect"
import { SessionObserver } from "../host/observer.js"

/** The store is locked, full or unreadable. The same work may get through later. */
export class StoreError extends Data.TaggedError("Subagent.StoreError")<{ readonly cause: unknown }> {}

const backoff = Schedule.min([Schedule.exponential("50 millis"), Schedule.spaced("2 seconds")])

/** opencode turns a fault of its store into a defect, as it does a bug or damaged data. Only the error inside tells. */
export function isStoreFault(defect: unknown): boolean {
  const causes = (error: unknown): Error[] => {
    if (Cause.isCause(error)) return causes(Cause.squash(error))
    return Predicate.isError(error) ? [error, ...causes(error.cause)] : []
  }
  const innermost = causes(defect).findLast((error) => /sql(ite)?error/i.test(error.name))
  return innermost !== undefined && !/malformed JSON/.test(innermost.message)
}

/** Gives a fault of the store as a typed error. Any other defect stays one. */
export const attempt = <A, E>(work: Effect.Effect<A, E>): Effect.Effect<A, E | StoreError> =>
  Effect.catchDefect(work, (cause) => (isStoreFault(cause) ? new StoreError({ cause }) : Effect.die(cause)))

/** Repeats work until the store lets it through. */
export const persist = <A, E>(work: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.catchDefect(work, (first) => {
    if (!isStoreFault(first)) return Effect.die(first)
    const again = Effect.retry(attempt(work), { schedule: backoff, while: (error) => error instanceof StoreError })
    return Effect.andThen(
      Effect.logWarning("the store failed; subagent supervision keeps trying", Cause.die(first)),
      again as Effect.Effect<A, E>,
    )
  })

/** Reads data that may be damaged, which opencode reports as a defect. A fault of the store stays one. */
export const orDamaged = <A, E, B>(read: Effect.Effect<A, E>, otherwise: B): Effect.Effect<A | B, E> =>
  Effect.catchDefect(read, (defect) =>
    isStoreFault(defect)
      ? Effect.die(defect)
      : Effect.as(Effect.logWarning("skipping unreadable subagent data", Cause.die(defect)), otherwise),
  )

/** Makes the function that tries a write once, and if the store refuses it, goes on trying in the background. */
export const eventually = Effect.map(
  FiberSet.makeRuntime(),
  (fork) => (write: Effect.Effect<void>) =>
    Effect.catch(attempt(write), () => Effect.sync(() => void fork(SessionObserver.guard(() => persist(write))))),
)
