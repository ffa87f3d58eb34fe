export * as Bus from "./bus.js"

import type { EventManifest } from "@opencode/schema/event-manifest"
import type { Location } from "@opencode/schema/location"
import { Context, type Effect, type Stream } from "effect"

export type Event = EventManifest.ServerEvent

export interface Definition {
  readonly type: string
  readonly durable?: { readonly aggregate: string; readonly version: number }
}

export interface PublishOptions {
  readonly location?: Location.Ref
  readonly metadata?: Record<string, unknown>
  /** Runs inside the transaction of a durable event, after its projectors. */
  readonly commit?: () => Effect.Effect<void>
}

export interface Interface {
  readonly publish: (definition: Definition, data: object, options?: PublishOptions) => Effect.Effect<unknown>
  /** Listeners run in the publisher's fiber, in order, after the commit and before any subscriber sees the event. */
  readonly listen: (listener: (event: Event) => Effect.Effect<void>) => Effect.Effect<Effect.Effect<void>>
  /** An event comes here once every listener, the HTTP stream among them, has had it. */
  readonly subscribe: () => Stream.Stream<Event>
  /** Projectors run in the publisher's fiber, in order, inside the transaction. */
  readonly project: <D extends Definition>(
    definition: D,
    projector: (event: Extract<Event, { type: D["type"] }>) => Effect.Effect<void>,
  ) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Bus") {}
