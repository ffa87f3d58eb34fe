export * as SessionMessagePage from "./message-page.js"

import type { Session } from "@opencode/schema/session"
import type { SessionMessage } from "@opencode/schema/session-message"
import { Data, Effect, Option, Schema } from "effect"

const DEFAULT_LIMIT = 50

export class InvalidCursorError extends Data.TaggedError("InvalidCursorError")<{ message: string }> {}

export const Order = Schema.Literals(["asc", "desc"])

const Cursor = Schema.Struct({
  id: Schema.String.check(Schema.isPattern(/^msg_/)).pipe(Schema.brand("Session.Message.ID")),
  order: Order,
  direction: Schema.Literals(["previous", "next"]),
})
const encode = (cursor: typeof Cursor.Type) => Buffer.from(JSON.stringify(cursor)).toString("base64url")
const decode = (cursor: string) =>
  Schema.decodeUnknownOption(Schema.fromJsonString(Cursor))(Buffer.from(cursor, "base64url").toString())

export interface Request {
  readonly sessionID: Session.ID
  readonly limit?: number
  readonly order?: typeof Order.Type
  readonly cursor?: string
  readonly type?: SessionMessage.Info["type"]
}

/** The input of `Session.messages` for one page. */
export const query = Effect.fnUntraced(function* (request: Request) {
  if (request.cursor && request.order !== undefined)
    return yield* new InvalidCursorError({ message: "Cursor cannot be combined with order" })
  const cursor = request.cursor ? Option.getOrUndefined(decode(request.cursor)) : undefined
  if (request.cursor && !cursor) return yield* new InvalidCursorError({ message: "Invalid cursor" })
  const order = cursor?.order ?? request.order ?? "desc"
  return { sessionID: request.sessionID, limit: request.limit ?? DEFAULT_LIMIT, order, type: request.type, cursor }
})

/** Gives messages that were read in this order the cursors of the pages around them. */
export const page =
  (order: typeof Order.Type) =>
  <Message extends { readonly id: SessionMessage.ID }>(data: ReadonlyArray<Message>) => {
    const from = (message: Message | undefined, direction: "previous" | "next") =>
      message && encode({ id: message.id, order, direction })
    return { data, cursor: { previous: from(data[0], "previous"), next: from(data.at(-1), "next") } }
  }
