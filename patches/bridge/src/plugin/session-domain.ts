export * as PluginSessionDomain from "./session-domain.js"

import type { SessionInbox } from "@opencode/schema/session-inbox"
import type { SessionMessage } from "@opencode/schema/session-message"
import { Data, Effect, Schema } from "effect"
import { Session } from "#host/session"
import { SessionMessagePage } from "../session/message-page.js"

// The endpoint's schema checks the input of a Promise plugin. Nothing checks that of an Effect plugin in JavaScript.
export class InvalidRequestError extends Data.TaggedError("InvalidRequestError")<{ message: string }> {}

const Limit = Schema.Int.check(Schema.isBetween({ minimum: 1, maximum: 200 }))

const invalidCursor = () =>
  new SessionMessagePage.InvalidCursorError({
    message: "Invalid cursor. Pass one from an earlier page of this session, without `order`, or none to start again.",
  })

type SessionRef = { readonly sessionID: Session.ID }
type MessageRef = SessionRef & { readonly messageID: SessionMessage.ID }
type InboxUpdate = SessionRef & { readonly inboxID: SessionMessage.ID; readonly delivery: SessionInbox.Delivery }

/** The calls of `ctx.session` that read messages, fork, and edit the inbox. They mirror the HTTP client's. */
export const make = (sessions: Session.Interface) => ({
  active: () =>
    Effect.map(sessions.active, (ids) => Object.fromEntries([...ids].map((id) => [id, { type: "running" as const }]))),
  fork: sessions.fork,
  message: {
    list: Effect.fn("PluginSessionDomain.message.list")(function* (input: SessionMessagePage.Request) {
      if (!Schema.is(Limit)(input.limit ?? 1))
        return yield* new InvalidRequestError({ message: "`limit` must be a whole number from 1 to 200." })
      if (input.order !== undefined && !Schema.is(SessionMessagePage.Order)(input.order))
        return yield* new InvalidRequestError({ message: '`order` must be "asc" or "desc".' })
      yield* sessions.get(input.sessionID)
      const query = yield* SessionMessagePage.query(input).pipe(Effect.mapError(invalidCursor))
      if (query.cursor && !(yield* sessions.message({ sessionID: input.sessionID, messageID: query.cursor.id })))
        return yield* invalidCursor()
      return SessionMessagePage.page(query.order)(yield* sessions.messages(query))
    }),
    get: Effect.fn("PluginSessionDomain.message.get")(function* (input: MessageRef) {
      yield* sessions.get(input.sessionID)
      const message = yield* sessions.message(input)
      if (message) return message
      return yield* new Session.MessageNotFoundError({ sessionID: input.sessionID, messageID: input.messageID })
    }),
  },
  inbox: {
    list: (input: SessionRef) => sessions.inbox(input.sessionID),
    cancel: sessions.cancelInbox,
    update: Effect.fn("PluginSessionDomain.inbox.update")(function* (input: InboxUpdate) {
      if (input.delivery === "steer") return yield* sessions.steerInbox(input)
      if (input.delivery === "queue") return yield* sessions.queueInbox(input)
      return yield* new InvalidRequestError({ message: '`delivery` must be "steer" or "queue".' })
    }),
  },
})
