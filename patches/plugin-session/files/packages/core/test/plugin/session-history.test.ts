import { expect } from "bun:test"
import { Bus } from "@opencode/core/bus"
import { Location } from "@opencode/core/location"
import { Plugin } from "@opencode/core/plugin"
import { PluginHost } from "@opencode/core/plugin/host"
import { PluginPromise } from "@opencode/core/plugin/promise"
import { Session } from "@opencode/core/session"
import { SessionEvent } from "@opencode/schema/session-event"
import { Effect } from "effect"
import { testEffect } from "../lib/effect"
import { PluginTestLayer } from "./fixture"

const it = testEffect(PluginTestLayer)

const setup = Effect.gen(function* () {
  const plugins = yield* Plugin.Service
  const sessions = yield* Session.Service
  const bus = yield* Bus.Service
  const location = yield* Location.Service
  const session = yield* sessions.create({ title: "Review", location: { directory: location.directory } })
  yield* Effect.forEach(["one", "two", "three"], (text) =>
    bus.publish(SessionEvent.Synthetic, { sessionID: session.id, text }),
  )
  return { sessions, sessionID: session.id, context: yield* PluginHost.make(plugins, "test") }
})

it.live("Effect plugins page through messages in both directions, and get one", () =>
  Effect.gen(function* () {
    const { context, sessionID } = yield* setup

    const first = yield* context.session.message.list({ sessionID, limit: 2 })
    const second = yield* context.session.message.list({ sessionID, cursor: first.cursor.next })
    const back = yield* context.session.message.list({ sessionID, cursor: second.cursor.previous })

    expect(first.data).toMatchObject([{ text: "three" }, { text: "two" }])
    expect(second.data).toMatchObject([{ text: "one" }])
    expect(back.data).toEqual(first.data)
    expect(yield* context.session.message.get({ sessionID, messageID: first.data[0].id })).toEqual(first.data[0])
    expect(yield* context.session.message.list({ sessionID, cursor: "invalid" }).pipe(Effect.flip)).toMatchObject({
      _tag: "InvalidCursorError",
    })
  }),
)

it.live("Promise plugins read messages, fork, and edit the inbox", () =>
  Effect.gen(function* () {
    const { context, sessions, sessionID } = yield* setup
    const pending = yield* sessions.synthetic({ sessionID, text: "later", resume: false })

    yield* PluginPromise.fromPromise({
      id: "test.session-history",
      async setup(ctx) {
        const page = await ctx.session.message.list({ sessionID, order: "asc", limit: 1 })
        expect(await ctx.session.message.get({ sessionID, messageID: page.data[0].id })).toMatchObject({ text: "one" })
        expect(await ctx.session.fork({ sessionID })).toMatchObject({ fork: { sessionID } })
        await expect(ctx.session.fork({ sessionID }, { signal: AbortSignal.abort() })).rejects.toBeDefined()
        expect(await ctx.session.active()).toEqual({})

        await ctx.session.inbox.update({ sessionID, inboxID: pending.id, delivery: "queue" })
        expect(await ctx.session.inbox.list({ sessionID })).toMatchObject([{ id: pending.id, delivery: "queue" }])
        await ctx.session.inbox.cancel({ sessionID, inboxID: pending.id })
      },
    }).effect(context)

    expect(yield* sessions.inbox(sessionID)).toEqual([])
  }),
)
