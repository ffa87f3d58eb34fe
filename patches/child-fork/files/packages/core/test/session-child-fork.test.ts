import { expect } from "bun:test"
import { Bus } from "@opencode/core/bus"
import { Location } from "@opencode/core/location"
import { Session } from "@opencode/core/session"
import { SessionEvent } from "@opencode/schema/session-event"
import { SessionID } from "@opencode/schema/session-id"
import { Effect } from "effect"
import { testEffect } from "./lib/effect"
import { PluginTestLayer } from "./plugin/fixture"

const it = testEffect(PluginTestLayer)

const setup = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const bus = yield* Bus.Service
  const location = { directory: (yield* Location.Service).directory }
  const parent = yield* sessions.create({ location })
  const source = yield* sessions.create({ location })
  yield* bus.publish(SessionEvent.Synthetic, { sessionID: source.id, text: "history" })
  return { sessions, parentID: parent.id, sessionID: source.id }
})

it.live("a fork with a parent is its child and is removed with it, and one without is a root", () =>
  Effect.gen(function* () {
    const { sessions, parentID, sessionID } = yield* setup

    const root = yield* sessions.fork({ sessionID })
    const child = yield* sessions.fork({ sessionID, parentID })

    expect(root.parentID).toBeUndefined()
    expect(child).toMatchObject({ parentID, fork: { sessionID } })
    expect(yield* sessions.messages({ sessionID: child.id })).toMatchObject([{ text: "history" }])

    yield* sessions.remove(parentID)
    expect(yield* sessions.get(child.id).pipe(Effect.flip)).toMatchObject({ _tag: "Session.NotFoundError" })
    expect(yield* sessions.get(sessionID)).toMatchObject({ id: sessionID })
  }),
)

it.live("a fork under a parent that does not exist is refused", () =>
  Effect.gen(function* () {
    const { sessions, sessionID } = yield* setup
    const parentID = SessionID.create()

    expect(yield* sessions.fork({ sessionID, parentID }).pipe(Effect.flip)).toMatchObject({
      _tag: "Session.NotFoundError",
      sessionID: parentID,
    })
  }),
)
