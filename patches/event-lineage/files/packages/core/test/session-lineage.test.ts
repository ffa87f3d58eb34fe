import { expect } from "bun:test"
import { Bus } from "@opencode/core/bus"
import { Location } from "@opencode/core/location"
import { Session } from "@opencode/core/session"
import { Event } from "@opencode/schema/event"
import { AbsolutePath } from "@opencode/schema/schema"
import { SessionEvent } from "@opencode/schema/session-event"
import { SessionID } from "@opencode/schema/session-id"
import { Effect, Fiber, Stream } from "effect"
import { testEffect } from "./lib/effect"
import { PluginTestLayer } from "./plugin/fixture"

const it = testEffect(PluginTestLayer)

const setup = Effect.gen(function* () {
  const bus = yield* Bus.Service
  const sessions = yield* Session.Service
  const location = yield* Location.Service
  const root = yield* sessions.create({ location: { directory: location.directory } })
  const child = yield* sessions.create({ parentID: root.id })
  const grandchild = yield* sessions.create({ parentID: child.id })
  const watch = <D extends Event.Definition>(definition: D, count: number) =>
    bus
      .subscribe([definition])
      .pipe(Stream.take(count), Stream.runCollect, Effect.forkScoped({ startImmediately: true }))
  const lineage = { sessionID: grandchild.id, parentID: child.id, rootSessionID: root.id }
  return { bus, sessions, root, child, grandchild, watch, lineage }
})

it.live("subscribers get a descendant's lineage, and neither the publisher nor the store does", () =>
  Effect.gen(function* () {
    const { bus, sessions, root, grandchild, watch, lineage } = yield* setup
    const seen = yield* watch(SessionEvent.Synthetic, 2)

    yield* bus.publish(SessionEvent.Synthetic, { sessionID: root.id, text: "root" })
    const published = yield* bus.publish(
      SessionEvent.Synthetic,
      { sessionID: grandchild.id, text: "grandchild" },
      { metadata: { source: "test" } },
    )

    expect((yield* Fiber.join(seen)).map((event) => event.metadata)).toEqual([undefined, { source: "test", lineage }])
    expect(published).not.toHaveProperty("metadata.lineage")
    const stored = yield* sessions.messages({ sessionID: grandchild.id })
    expect(stored).toMatchObject([{ text: "grandchild" }])
    expect(stored[0]).not.toHaveProperty("metadata.lineage")
  }),
)

it.live("an event with lineage reaches only its session's location", () =>
  Effect.gen(function* () {
    const { bus, root, child, grandchild, watch } = yield* setup
    const seen = yield* watch(SessionEvent.Renamed, 1)

    // Without a location of its own, an event is routed by its session.
    const options = { global: true }
    const location = { directory: AbsolutePath.make("/elsewhere") }
    yield* bus.publish(SessionEvent.Moved, { sessionID: grandchild.id, location, projectID: root.projectID }, options)
    yield* bus.publish(SessionEvent.Renamed, { sessionID: grandchild.id, title: "elsewhere" }, options)
    yield* bus.publish(SessionEvent.Renamed, { sessionID: child.id, title: "here" }, options)

    expect(yield* Fiber.join(seen)).toMatchObject([{ data: { title: "here" } }])
  }),
)

it.live("the deletion of a tree has each descendant's lineage, also if no event named it before", () =>
  Effect.gen(function* () {
    const { bus, sessions, root, child, grandchild, watch, lineage } = yield* setup
    const cold = SessionID.create()
    yield* bus.replay({
      id: Event.ID.create(),
      type: Event.versionedType(SessionEvent.Created.type, SessionEvent.Created.durable.version),
      seq: 0,
      aggregateID: cold,
      data: {
        sessionID: cold,
        parentID: grandchild.id,
        projectID: root.projectID,
        location: { directory: root.location.directory },
        slug: "cold",
        version: "test",
      },
    })
    const seen = yield* watch(SessionEvent.Deleted, 4)

    yield* sessions.remove(root.id)

    const events = yield* Fiber.join(seen)
    expect(Object.fromEntries(events.map((event) => [event.data.sessionID, event.metadata?.lineage]))).toEqual({
      [root.id]: undefined,
      [child.id]: { sessionID: child.id, parentID: root.id, rootSessionID: root.id },
      [grandchild.id]: lineage,
      [cold]: { sessionID: cold, parentID: grandchild.id, rootSessionID: root.id },
    })
  }),
)
