export * as SessionObserver from "./observer.js"

import { Cause, Effect } from "effect"
import type { Bus } from "#host/bus"

const contain = {
  onSuccess: () => Effect.void,
  onFailure: (cause: Cause.Cause<unknown>) =>
    Cause.hasInterruptsOnly(cause) ? Effect.void : Effect.logError("session observer failed", cause),
}

/** Logs a fault instead of passing it on: watching a session must never fail the work that is watched. */
export const guard = <E>(work: () => Effect.Effect<unknown, E>): Effect.Effect<void> =>
  Effect.matchCauseEffect(Effect.suspend(work), contain)

const attach = (bus: Bus.Interface, listener: (event: Bus.Event) => Effect.Effect<void>) =>
  Effect.acquireRelease(
    bus.listen((event) => listener(event as Bus.Event)),
    (unsubscribe) => unsubscribe,
  )

/** Listens to the bus, guarded, for as long as the scope lives. */
export const listen = <E>(bus: Bus.Interface, listener: (event: Bus.Event) => Effect.Effect<unknown, E>) =>
  attach(bus, (event) => guard(() => listener(event)))

/** The same for one type of event. Any other costs a comparison. */
export function on<Type extends Bus.Event["type"], E>(
  bus: Bus.Interface,
  type: Type,
  listener: (event: Extract<Bus.Event, { type: Type }>) => Effect.Effect<unknown, E>,
) {
  const wanted = (event: Bus.Event): event is Extract<Bus.Event, { type: Type }> => event.type === type
  return attach(bus, (event) => (wanted(event) ? guard(() => listener(event)) : Effect.void))
}

/** A listener that has done its work at once returns nothing. */
type Listener<Event> = (event: Event) => Effect.Effect<unknown, unknown> | void

type Listeners = { readonly [Type in Bus.Event["type"]]?: Listener<Extract<Bus.Event, { type: Type }>> }

/** The same for several types. The bus calls each listener with each event, so one for all of them costs less. */
export const each = (bus: Bus.Interface, listeners: Listeners) =>
  attach(bus, (event) => {
    const listener = listeners[event.type] as Listener<Bus.Event> | undefined
    return listener ? guard(() => listener(event) ?? Effect.void) : Effect.void
  })
