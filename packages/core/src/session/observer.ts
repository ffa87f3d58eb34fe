export * as SessionObserver from "./observer.js"

import { Cause, Effect } from "effect"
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
    bus.listen((event) => guard(() => listener(event as Bus.Event))),
    (unsubscribe) => unsubscribe,
  )
