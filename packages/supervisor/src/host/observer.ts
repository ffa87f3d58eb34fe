export * as SessionObserver from "./observer.js"

import { Cause, Context, Effect, Layer, Predicate } from "effect"
import { Hooks } from "#api/hooks"
import type { Event } from "#api/powers"
import { Host } from "./host.js"

const contain = {
  onSuccess: () => Effect.void,
  onFailure: (cause: Cause.Cause<unknown>) =>
    Cause.hasInterruptsOnly(cause) ? Effect.void : Effect.logError("subagent supervision met a fault", cause),
}

/** Logs a fault instead of passing it on: watching a session must never fail the work that is watched. */
export const guard = <E>(work: () => Effect.Effect<unknown, E>): Effect.Effect<void> =>
  Effect.matchCauseEffect(Effect.suspend(work), contain)

/** The session that an event is about. A question has it inside its form. */
export function subject({ data }: Event): string | undefined {
  const about = Predicate.hasProperty(data, "form") ? data.form : data
  return Predicate.hasProperty(about, "sessionID") && Predicate.isString(about.sessionID) ? about.sessionID : undefined
}

/** A listener that has done its work at once returns nothing. */
type Listener<Of = Event> = (event: Of) => Effect.Effect<unknown, unknown> | void

type Listeners = { readonly [Type in Event["type"]]?: Listener<Extract<Event, { type: Type }>> }

const guarded = (listener: Listener) => (event: Event) => {
  try {
    const work = listener(event)
    return work ? Effect.matchCauseEffectEager(work, contain) : Effect.void
  } catch (defect) {
    return contain.onFailure(Cause.die(defect))
  }
}

const make = Effect.gen(function* () {
  const host = yield* Host.Service
  const choosers = new Set<(type: Event["type"]) => Listener | undefined>()
  const byType = new Map<string, ReturnType<typeof guarded>[]>()

  const listenersOf = (type: Event["type"]) => {
    const listeners = byType.get(type) ?? [...choosers].flatMap((choose) => choose(type) ?? []).map(guarded)
    byType.set(type, listeners)
    return listeners
  }

  yield* host.hook("event", (event) => Hooks.inTurn(listenersOf(event.type), event))

  const add = (choose: (type: Event["type"]) => Listener | undefined) =>
    Effect.acquireRelease(
      Effect.sync(() => void (choosers.add(choose) && byType.clear())),
      () => Effect.sync(() => choosers.delete(choose) && byType.clear()),
    )

  return {
    all: (listener: Listener) => add(() => listener),
    each: (listeners: Listeners) => add((type) => listeners[type] as Listener | undefined),
  }
})

/** Listeners are guarded, are called in the order in which they were added, and live as long as their scope. */
export class Service extends Context.Service<Service>()("@opencode/Supervisor/Observer", { make }) {}

export const layer = Layer.effect(Service, make)
