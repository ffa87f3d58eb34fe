import { Effect, Schedule } from "effect"

/** Waits for what opencode may be about to do. Tries are counted, since a busy server can miss any deadline. */
export const poll = <A>(find: () => A | undefined, times: number): Effect.Effect<A | undefined> =>
  Effect.repeat(Effect.sync(find), { until: (found) => found !== undefined, times, schedule: Schedule.spaced(5) })
