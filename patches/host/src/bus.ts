export * as Bus from "./bus.js"

import type { Event as EventSchema } from "@opencode/schema/event"
import type { EventManifest } from "@opencode/schema/event-manifest"
import type { Location } from "@opencode/schema/location"
import { Context, type Effect, type Stream } from "effect"
import { globalNode } from "./app-node.js"

/** Upstream has no `Bus.Event`, so the exporter replaces this name with the type that it stands for. */
export type Event = EventManifest.ServerEvent

export interface PublishOptions {
  readonly location?: Location.Ref
  /** Leaves out the location that the event would get from its fiber. */
  readonly global?: boolean
  readonly metadata?: Record<string, unknown>
  /** Runs inside the transaction of a durable event, after its projectors. */
  readonly commit?: () => Effect.Effect<void>
}

export interface Interface {
  readonly publish: <D extends EventSchema.Definition>(
    definition: D,
    data: EventSchema.Data<D>,
    options?: PublishOptions,
  ) => Effect.Effect<unknown>
  /** Listeners run in the publisher's fiber, in order, after the commit and before any subscriber sees the event. */
  readonly listen: (listener: (event: EventSchema.Payload) => Effect.Effect<void>) => Effect.Effect<Effect.Effect<void>>
  /**
   * Streams the events of these types in order. Each comes after all listeners have had it, the HTTP stream included.
   */
  readonly subscribe: <D extends readonly [EventSchema.Definition, ...EventSchema.Definition[]]>(
    definitions: D,
  ) => Stream.Stream<EventSchema.Payload<D[number]>>
  /** Projects a stored event, which no listener or subscriber gets. */
  readonly replay: (event: {
    id: EventSchema.ID
    type: string
    seq: number
    aggregateID: string
    data: Record<string, unknown>
  }) => Effect.Effect<void>
  /** Projectors run in the publisher's fiber, in order, inside the transaction. */
  readonly project: <D extends EventSchema.Definition>(
    definition: D,
    projector: (event: EventSchema.Payload<D>) => Effect.Effect<void>,
  ) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Bus") {}

/** Defines an event that is not stored. The bus reads only the type of such a definition, so nothing else is built. */
export const ephemeral = ((input: unknown) => input) as typeof EventSchema.ephemeral

export const node = globalNode(Service)
