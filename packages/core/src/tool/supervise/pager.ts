export * as SupervisePager from "./pager.js"

import { randomBytes } from "node:crypto"
import type { Tool } from "@opencode/schema/tool"
import { Effect } from "effect"
import { Bus } from "#host/bus"
import { ToolFailure } from "#host/tool-failure"
import { SessionObserver } from "../../session/observer.js"
import { SuperviseOutput } from "./output.js"

const KEPT_CURSORS = 256

export interface Page {
  readonly text: string
  /** Gives the page after this one. It holds what the first page fixed, so it gives the same page each time. */
  readonly next?: (limit: number | undefined) => Effect.Effect<Page, ToolFailure>
}

interface Request {
  readonly tool: string
  readonly context: Tool.Context
  /** The session that is read. */
  readonly sessionID: string
  readonly cursor?: string
  readonly limit?: number
}

export type Pager = Effect.Success<typeof make>

/** Cursors name a continuation in memory: a message that is still being written could not be found again by position. */
export const make = Effect.gen(function* () {
  const cursors = new Map<
    string,
    { tool: string; caller: string; sessionID: string; next: NonNullable<Page["next"]> }
  >()

  yield* SessionObserver.listen(yield* Bus.Service, (event) => {
    if (event.type !== "session.deleted") return Effect.void
    for (const [cursor, held] of cursors)
      if (held.caller === event.data.sessionID || held.sessionID === event.data.sessionID) cursors.delete(cursor)
    return Effect.void
  })

  const resume = (request: Request, cursor: string) => {
    const held = cursors.get(cursor)
    if (
      held?.tool === request.tool &&
      held.caller === request.context.sessionID &&
      held.sessionID === request.sessionID
    )
      return held.next(request.limit)
    return Effect.fail(
      new ToolFailure({
        message: `This cursor has expired, or belongs to another tool or session. Call ${request.tool} without "cursor" to start again.`,
      }),
    )
  }

  /** Gives the page that the request's cursor names, or else the first. */
  return Effect.fnUntraced(function* (request: Request, first: Effect.Effect<Page, ToolFailure>) {
    const page = yield* request.cursor === undefined ? first : resume(request, request.cursor)
    if (!page.next) return SuperviseOutput.result(page.text)
    const cursor = `cur_${randomBytes(6).toString("hex")}`
    if (cursors.size >= KEPT_CURSORS) cursors.delete(cursors.keys().next().value ?? "")
    cursors.set(cursor, {
      tool: request.tool,
      caller: request.context.sessionID,
      sessionID: request.sessionID,
      next: page.next,
    })
    return SuperviseOutput.result(`${page.text}\nnext cursor: ${cursor}`, { more: true })
  })
})
