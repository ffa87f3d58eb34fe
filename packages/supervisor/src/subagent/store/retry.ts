export * as SubagentRetry from "./retry.js"

import { Cause, Data, Effect, Predicate, Schedule } from "effect"

/** The store is locked, full or unreadable. The same work may get through later. */
export class StoreError extends Data.TaggedError("Subagent.StoreError")<{ readonly cause: unknown }> {}

const backoff = Schedule.min([Schedule.exponential("50 millis"), Schedule.spaced("2 seconds")])

/** opencode turns a fault of its store into a defect, as it does a bug. Only the error inside tells them apart. */
export function isStoreFault(defect: unknown): boolean {
  if (Cause.isCause(defect)) return isStoreFault(Cause.squash(defect))
  if (!Predicate.isError(defect)) return false
  return /sql(ite)?error/i.test(defect.name) || isStoreFault(defect.cause)
}

/** Gives a fault of the store as a typed error. Any other defect stays one. */
export const attempt = <A>(work: Effect.Effect<A>): Effect.Effect<A, StoreError> =>
  Effect.catchDefect(work, (cause) => (isStoreFault(cause) ? new StoreError({ cause }) : Effect.die(cause)))

/** Repeats work until the store lets it through. */
export const persist = <A>(work: Effect.Effect<A>): Effect.Effect<A> =>
  Effect.catch(attempt(work), (first) =>
    Effect.logWarning("the store failed; subagent supervision keeps trying", Cause.fail(first)).pipe(
      Effect.andThen(Effect.retry(attempt(work), backoff)),
      Effect.orDie,
    ),
  )
