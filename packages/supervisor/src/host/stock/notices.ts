export * as StockNotices from "./notices.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import type { SessionHooks } from "@opencode/plugin/effect/session"
import { Effect } from "effect"
import type { Event, NotFound, Sessions } from "#api/powers"
import type { Host } from "../host.js"
import { poll } from "./poll.js"

// opencode sends a notice of its own for a child that a command started or that the user moved to the background, and
// from 2.3 for every run. No plugin can hold that back. So it is the run's one result, and the parent's model reads our
// words in its place.

// opencode's notice and ours are made at the same time.
const TRIES_FOR_THEIRS = 20
const TRIES_FOR_OURS = 300
const KEPT = 1_000

interface Theirs {
  readonly childID: unknown
  readonly created: number
  /** What the model reads instead. It is null once a request has gone out without it. */
  ours?: string | null
}

export function make({ session }: Context) {
  /** By the ID of the message. */
  const theirs = new Map<unknown, Theirs>()
  const sending = new Set<string>()

  function see(event: Event): void {
    if (event.type !== "session.inbox.enqueued" || sending.delete(event.data.inboxID)) return
    const { item, inboxID } = event.data
    if (item.type !== "synthetic" || item.payload.metadata?.source !== "subagent") return
    theirs.set(inboxID, { childID: item.payload.metadata.childID, created: event.created })
    if (theirs.size > KEPT) theirs.delete(theirs.keys().next().value)
  }

  const synthetic: Sessions["synthetic"] = (input) =>
    Effect.suspend(() => {
      if (input.id && !input.resume) sending.add(input.id)
      return session.synthetic(input) as Effect.Effect<unknown, NotFound>
    })

  const reported: Host.Interface["reported"] = Effect.fnUntraced(function* (childID, since, text) {
    const find = () => theirs.values().find((each) => each.childID === childID && each.created > since && !each.ours)
    const notice = yield* poll(find, TRIES_FOR_THEIRS)
    if (notice) notice.ours = yield* text
    return notice !== undefined
  })

  const reword = Effect.fnUntraced(function* (request: SessionHooks["context"]) {
    if (theirs.size === 0) return
    for (const [index, message] of request.messages.entries()) {
      const notice = theirs.get(message.id)
      if (!notice) continue
      const text = yield* poll(() => notice.ours, TRIES_FOR_OURS)
      notice.ours ??= null
      if (text && message.role === "user")
        request.messages = request.messages.with(index, { ...message, content: [{ type: "text", text }] })
    }
  })

  return { see, synthetic, reported, reword }
}

export type Interface = ReturnType<typeof make>
