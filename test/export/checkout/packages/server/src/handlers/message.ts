import type { Session } from "@opencode/core/session"
import { InvalidCursorError } from "@opencode/protocol/errors"
import type { SessionMessagesQuery } from "@opencode/protocol/groups/message"
import { Effect, Schema } from "effect"

const DefaultMessagesLimit = 1
const Cursor = Schema.String
const decodeCursor = Schema.is(Cursor)
const cursor = { valid: decodeCursor }

type Request = { params: { sessionID: Session.ID }; query: typeof SessionMessagesQuery.Type }

export const list = Effect.fnUntraced(function* (service: Session.Interface, ctx: Request) {
  if (ctx.query.order) return yield* new InvalidCursorError({ message: "Cursor cannot be combined" })
  const decoded = cursor.valid(ctx.query.cursor)
  const order = decoded ? "asc" : "desc"
  const input = { ...ctx.params, order, limit: DefaultMessagesLimit } as const
  const page = (data: unknown) => ({ data })
  return page(yield* service.messages(input))
})
