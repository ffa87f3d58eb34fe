export * as AskReplay from "./replay.js"

import { Effect, Stream, type Scope } from "effect"
import type { Bus } from "#host/bus"
import type { Session } from "#host/session"
import { Asker } from "./asker.js"
import { inBrowser } from "./browser.js"

type Observe = (listener: (event: Bus.Event) => Effect.Effect<void>) => Effect.Effect<Effect.Effect<void>>

/** Gives the frames of one client's event stream. */
type Subscription = Effect.Effect<Stream.Stream<string, unknown>, never, Scope.Scope>

interface Feed {
  readonly subscribe: (types?: readonly string[]) => Subscription
}

type MakeFeed = (observe: Observe) => Effect.Effect<Feed, never, Scope.Scope | Session.Service>

/**
 * After a reload, the web client and the desktop app fetch the open asks of the session on screen, but not those of its
 * subagents. So a browser's event stream starts by repeating the subagents' asks. A bot's stream does not, since the
 * bot would post each ask again.
 */
export const feed =
  (make: MakeFeed): MakeFeed =>
  (observe) => {
    const open = new Map<string, Extract<Bus.Event, { type: "permission.asked" }>>()
    const note = (event: Bus.Event) => {
      if (event.type === "permission.asked" && event.metadata?.lineage) open.set(event.data.id, event)
      if (event.type === "permission.replied") open.delete(event.data.requestID)
      if (event.type !== "session.deleted") return
      for (const [id, ask] of open) if (ask.data.sessionID === event.data.sessionID) open.delete(id)
    }
    const noting: Observe = (listener) =>
      observe((event) => {
        note(event)
        return listener(event)
      })

    return Effect.zipWith(make(noting), Asker.make, ({ subscribe, ...rest }, named) => ({
      ...rest,
      subscribe: Effect.fnUntraced(function* (types?: readonly string[]) {
        const live = yield* subscribe(types)
        if (!(yield* inBrowser) || (types?.length && !types.includes("permission.asked"))) return live
        const frames = [...open.values()].map((event) => `data: ${JSON.stringify(event)}\n\n`)
        return named(Stream.concat(Stream.fromIterable(frames), live))
      }),
    }))
  }
