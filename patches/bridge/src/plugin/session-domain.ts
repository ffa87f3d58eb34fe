export * as PluginSessionDomain from "./session-domain.js"

import type { SessionInbox } from "@opencode/schema/session-inbox"
import type { SessionMessage } from "@opencode/schema/session-message"
import { Data, Effect, Option, Schema } from "effect"
import { Session } from "#host/session"
import { SessionChildFork } from "../session/child-fork.js"

const DEFAULT_LIMIT = 50
const MAX_LIMIT = 200

export class InvalidCursorError extends Data.TaggedError("InvalidCursorError")<{ message: string }> {}
export class InvalidRequestError extends Data.TaggedError("InvalidRequestError")<{ message: string }> {}

const Order = Schema.Literals(["asc", "desc"])

// The format of the HTTP route's cursors, so that each side can follow the other's.
const Cursor = Schema.Struct({
  id: Schema.String.pipe(Schema.brand("Session.Message.ID")),
  order: Order,
  direction: Schema.Literals(["previous", "next"]),
})
type Cursor = typeof Cursor.Type
const encodeCursor = (cursor: Cursor) => Buffer.from(JSON.stringify(cursor)).toString("base64url")
const decodeCursor = (cursor: string) =>
  Schema.decodeUnknownOption(Schema.fromJsonString(Cursor))(Buffer.from(cursor, "base64url").toString())

interface SessionRef {
  readonly sessionID: Session.ID
}
interface InboxRef extends SessionRef {
  readonly inboxID: SessionMessage.ID
}
interface ListInput extends SessionRef {
  readonly limit?: number
  readonly order?: typeof Order.Type
  readonly cursor?: string
  readonly type?: SessionMessage.Info["type"]
}

/** The calls of `ctx.session` that read messages, fork, and edit the inbox. They mirror the HTTP client's. */
export function make(sessions: Session.Interface) {
  const anchor = Effect.fnUntraced(function* (input: ListInput) {
    if (!input.cursor) return undefined
    if (input.order !== undefined)
      return yield* new InvalidCursorError({ message: "A cursor carries its own order. Leave out `order`." })
    const cursor = Option.getOrUndefined(decodeCursor(input.cursor))
    if (cursor && (yield* sessions.message({ sessionID: input.sessionID, messageID: cursor.id }))) return cursor
    return yield* new InvalidCursorError({
      message: "Invalid cursor. Pass one from an earlier page of this session, or none to start again.",
    })
  })

  return {
    active: () =>
      Effect.map(sessions.active, (ids) =>
        Object.fromEntries([...ids].map((id) => [id, { type: "running" as const }])),
      ),
    fork: (input: SessionChildFork.Input) => SessionChildFork.fork(sessions, input),
    message: {
      list: Effect.fn("PluginSessionDomain.message.list")(function* (input: ListInput) {
        const limit = input.limit ?? DEFAULT_LIMIT
        if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIMIT)
          return yield* new InvalidRequestError({ message: `\`limit\` must be a whole number from 1 to ${MAX_LIMIT}.` })
        if (input.order !== undefined && !Schema.is(Order)(input.order))
          return yield* new InvalidRequestError({ message: '`order` must be "asc" or "desc".' })
        yield* sessions.get(input.sessionID)
        const cursor = yield* anchor(input)
        const order = cursor?.order ?? input.order ?? "desc"
        const data = yield* sessions.messages({ sessionID: input.sessionID, limit, order, type: input.type, cursor })
        const at = (message: SessionMessage.Info | undefined, direction: Cursor["direction"]) =>
          message && encodeCursor({ id: message.id, order, direction })
        return { data, cursor: { previous: at(data[0], "previous"), next: at(data.at(-1), "next") } }
      }),
      get: Effect.fn("PluginSessionDomain.message.get")(function* (
        input: SessionRef & { readonly messageID: SessionMessage.ID },
      ) {
        yield* sessions.get(input.sessionID)
        const message = yield* sessions.message(input)
        if (message) return message
        return yield* new Session.MessageNotFoundError({ sessionID: input.sessionID, messageID: input.messageID })
      }),
    },
    inbox: {
      list: (input: SessionRef) => sessions.inbox(input.sessionID),
      cancel: (input: InboxRef) => sessions.cancelInbox(input),
      update: Effect.fn("PluginSessionDomain.inbox.update")(function* (
        input: InboxRef & { readonly delivery: SessionInbox.Delivery },
      ) {
        if (input.delivery === "steer") return yield* sessions.steerInbox(input)
        if (input.delivery === "queue") return yield* sessions.queueInbox(input)
        return yield* new InvalidRequestError({ message: '`delivery` must be "steer" or "queue".' })
      }),
    },
  }
}
