export * as DeadLinks from "./links.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect, Layer, Predicate, Struct } from "effect"
import { Session } from "#host/session"
import { inBrowser } from "./browser.js"

type Part = SessionMessage.Assistant["content"][number]

/** The subagent that a launch's card links to. */
const launched = (part: Part): unknown =>
  part.type === "tool" && part.name === "subagent" ? Object(Object(part.state).metadata).sessionID : undefined

function linked(message: SessionMessage.Info): unknown[] {
  if (message.type === "synthetic") return [message.metadata?.childID]
  return message.type === "assistant" ? message.content.map(launched) : []
}

function unlinked(message: SessionMessage.Info, gone: ReadonlySet<unknown>): SessionMessage.Info {
  if (!linked(message).some((id) => gone.has(id))) return message
  if (message.type !== "assistant") return { ...message, metadata: Struct.omit(message.metadata ?? {}, ["childID"]) }
  const content = message.content.map((part) => {
    if (part.type !== "tool" || !gone.has(launched(part))) return part
    return { ...part, state: { ...part.state, metadata: Struct.omit(Object(part.state).metadata, ["sessionID"]) } }
  })
  return { ...message, content }
}

/** A link to a deleted subagent would turn its parent's tab into an error. So a browser gets the history without those. */
export const layer = Layer.effect(
  Session.Service,
  Effect.map(Session.Service, (theirs) => ({
    ...theirs,
    messagesWithRefs: Effect.fnUntraced(function* (input) {
      const messages = yield* theirs.messagesWithRefs(input)
      if (!(yield* inBrowser)) return messages
      const ids = new Set(messages.flatMap(linked).filter(Predicate.isString))
      const gone = new Set(yield* Effect.filter(ids, (id) => Effect.isFailure(theirs.get(id as Session.ID))))
      return messages.map((message) => unlinked(message, gone))
    }),
  })),
)
