import { expect } from "bun:test"
import { Bus } from "@opencode/core/bus"
import { Location } from "@opencode/core/location"
import { Session } from "@opencode/core/session"
import { SessionEvent } from "@opencode/schema/session-event"
import { SessionStatusEvent } from "@opencode/schema/session-status-event"
import { Effect, Fiber, Stream } from "effect"
import { testEffect } from "./lib/effect"
import { PluginTestLayer } from "./plugin/fixture"

const it = testEffect(PluginTestLayer)

// These rely on the default of a local build, in which the flag is on.
const setup = Effect.gen(function* () {
  const bus = yield* Bus.Service
  const sessions = yield* Session.Service
  const location = yield* Location.Service
  const root = yield* sessions.create({ location: { directory: location.directory } })
  const child = yield* sessions.create({ parentID: root.id })
  const grandchild = yield* sessions.create({ parentID: child.id })
  const watch = (count: number) =>
    bus
      .subscribe([SessionStatusEvent.Status])
      .pipe(Stream.take(count), Stream.runCollect, Effect.forkScoped({ startImmediately: true }))
  const lineage = { sessionID: grandchild.id, parentID: child.id, rootSessionID: root.id }
  return { bus, sessions, root, grandchild, watch, lineage }
})

it.live("session.status follows an execution, and names a descendant's ancestors", () =>
  Effect.gen(function* () {
    const { bus, root, grandchild, watch, lineage } = yield* setup
    const seen = yield* watch(4)

    yield* bus.publish(SessionEvent.Execution.Started, { sessionID: root.id })
    yield* bus.publish(SessionEvent.Execution.Started, { sessionID: grandchild.id })
    yield* bus.publish(SessionEvent.Execution.Succeeded, { sessionID: grandchild.id })
    yield* bus.publish(SessionEvent.Execution.Succeeded, { sessionID: root.id })

    expect((yield* Fiber.join(seen)).map((event) => event.data)).toEqual([
      { sessionID: root.id, status: { type: "busy" } },
      { ...lineage, status: { type: "busy" } },
      { ...lineage, status: { type: "idle" } },
      { sessionID: root.id, status: { type: "idle" } },
    ])
  }),
)

it.live("a session that is deleted while it is busy becomes idle", () =>
  Effect.gen(function* () {
    const { bus, sessions, grandchild, watch, lineage } = yield* setup
    const busy = yield* watch(1)
    yield* bus.publish(SessionEvent.Execution.Started, { sessionID: grandchild.id })
    yield* Fiber.join(busy)
    const seen = yield* watch(1)

    yield* sessions.remove(grandchild.id)

    expect(yield* Fiber.join(seen)).toMatchObject([{ data: { ...lineage, status: { type: "idle" } } }])
  }),
)
