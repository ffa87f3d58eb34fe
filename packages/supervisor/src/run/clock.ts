export * as RunClock from "./clock.js"

import { Clock, Effect } from "effect"
import type { RunState } from "./state.js"

/** How often the clock is wound while a descendant runs, in milliseconds. */
export const TICK = 250

/**
 * A clock that stands still while this process does. It counts monotonic time, but no more than two ticks since it was
 * last wound, so a machine that slept or a server that was blocked does not take its own absence for a child's silence.
 */
export const make = Clock.clockWith((clock) => {
  const monotonic = () => Number(clock.monotonicTimeNanosUnsafe()) / 1e6
  const wound = { at: monotonic(), awake: 0 }
  const awake = () => wound.awake + Math.min(monotonic() - wound.at, 2 * TICK)
  return Effect.succeed({
    now: (): RunState.Now => ({ wall: clock.currentTimeMillisUnsafe(), awake: awake() }),
    wind: (): void => void Object.assign(wound, { awake: awake(), at: monotonic() }),
  })
})
