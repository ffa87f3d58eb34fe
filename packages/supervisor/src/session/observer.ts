export * as SessionObserver from "./observer.js"

import { Cause, Context, Effect, Layer, type Scope } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"

const contain = {
  onSuccess: () => Effect.void,
  onFailure: (cause: Cause.Cause<unknown>) =>
    Cause.hasInterruptsOnly(cause) ? Effect.void : Effect.logError("session observer failed", cause),
}

/** Logs a fault instead of passing it on: watching a session must never fail the work that is watched. */
export const guard = <E>(work: () => Effect.Effect<unknown, E>): Effect.Effect<void> =>
  Effect.matchCauseEffect(Effect.suspend(work), contain)

/** A listener that has done its work at once returns nothing. */
type Listener<Event = Bus.Event> = (event: Event) => Effect.Effect<unknown, unknown> | void

type Listeners = { readonly [Type in Bus.Event["type"]]?: Listener<Extract<Bus.Event, { type: Type }>> }

/** Listeners are guarded, are called in the order in which they were added, and live as long as their scope. */
export interface Interface {
  readonly all: (listener: Listener) => Effect.Effect<void, never, Scope.Scope>
  readonly each: (listeners: Listeners) => Effect.Effect<void, never, Scope.Scope>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SessionObserver") {}

/** The bus runs each of its listeners for each event, in the fiber that publishes it. So all of ours share one. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const choosers = new Set<(type: Bus.Event["type"]) => Listener | undefined>()
    const byType = new Map<string, Listener[]>()

    const listenersOf = (type: Bus.Event["type"]) => {
      const listeners = byType.get(type) ?? [...choosers].flatMap((choose) => choose(type) ?? [])
      byType.set(type, listeners)
      return listeners
    }

    const dispatch = (event: Bus.Event) =>
      Effect.forEach(listenersOf(event.type), (listener) => guard(() => listener(event) ?? Effect.void), {
        discard: true,
      })

    yield* Effect.acquireRelease(
      bus.listen((event) => dispatch(event as Bus.Event)),
      (unsubscribe) => unsubscribe,
    )

    const add = (choose: (type: Bus.Event["type"]) => Listener | undefined) =>
      Effect.acquireRelease(
        Effect.sync(() => {
          choosers.add(choose)
          byType.clear()
        }),
        () =>
          Effect.sync(() => {
            choosers.delete(choose)
            byType.clear()
          }),
      )

    return Service.of({
      all: (listener) => add(() => listener),
      each: (listeners) => add((type) => listeners[type] as Listener | undefined),
    })
  }),
)

export const node = makeGlobalNode({ service: Service, layer, deps: [Bus.node] })
