import { Effect } from "effect"
import { Bus } from "#host/bus"

/** Hears each event in its publisher's fiber, for as long as the scope lives. */
export const listen = (listener: (event: Bus.Event) => Effect.Effect<unknown>) =>
  Effect.flatMap(Bus.Service, (bus) =>
    Effect.acquireRelease(
      bus.listen((event) => Effect.asVoid(listener(event as Bus.Event))),
      (unsubscribe) => unsubscribe,
    ),
  )
