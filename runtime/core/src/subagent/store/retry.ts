export * as SubagentRetry from "./retry.js"

import { Cause, Effect, Schedule } from "effect"

const backoff = Schedule.min([Schedule.exponential("50 millis"), Schedule.spaced("2 seconds")])

/** Repeats work until the store lets it through. opencode turns a fault of its store into a defect. */
export const persist = <A>(work: Effect.Effect<A>): Effect.Effect<A> =>
  Effect.catchDefect(work, (first) =>
    Effect.logWarning("the store failed; subagent supervision keeps trying", Cause.die(first)).pipe(
      Effect.andThen(Effect.retry(Effect.catchDefect(work, Effect.fail), backoff)),
      Effect.orDie,
    ),
  )
