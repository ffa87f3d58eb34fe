export * as SupervisePager from "./pager.js"

import { randomBytes } from "node:crypto"
import type { Tool } from "@opencode/schema/tool"
import { Effect } from "effect"
import { Bus } from "#host/bus"
import { ToolFailure } from "#host/tool-failure"
import { SessionObserver } from "../../session/observer.js"
import { SuperviseOutput } from "./output.js"

const KEPT_CURSORS = 256

/** What a call with a cursor can change. What it leaves out stays as on the page before. */
export interface Options {
  readonly limit?: number
  readonly full?: boolean
}

export interface Page {
  readonly text: string
  /** Gives the page after this one. It holds what the first page fixed, so it gives the same page each time. */
  readonly next?: (options: Options) => Effect.Effect<Page, ToolFailure>
}

interface Request extends Options {
  readonly tool: string
  readonly context: Tool.Context
  /** The session that is read. */
  readonly sessionID: string
  readonly cursor?: string
}

const reading = (request: Request) => `${request.tool} ${request.context.sessionID} ${request.sessionID}`

export type Pager = Effect.Success<typeof make>

/** Cursors name a continuation in memory: a message that is still being written could not be found again by position. */
export const make = Effect.gen(function* () {
  const bus = yield* Bus.Service
  const cursors = new Map<string, { request: Request; next: NonNullable<Page["next"]> }>()

  yield* SessionObserver.on(bus, "session.deleted", (event) => {
    for (const [cursor, { request }] of cursors)
      if ([request.context.sessionID, request.sessionID].includes(event.data.sessionID)) cursors.delete(cursor)
    return Effect.void
  })

  const resume = Effect.fnUntraced(function* (request: Request, cursor: string) {
    const held = cursors.get(cursor)
    if (!held || reading(held.request) !== reading(request))
      return yield* new ToolFailure({
        message: `This "cursor" has expired, or belongs to another tool or session. Call ${request.tool} without it to start again.`,
      })
    const options = { limit: request.limit ?? held.request.limit, full: request.full ?? held.request.full }
    return { page: yield* held.next(options), options }
  })

  /** Gives the page that the request's cursor names, or else the first. */
  return Effect.fnUntraced(function* (request: Request, first: Effect.Effect<Page, ToolFailure>) {
    const { page, options } =
      request.cursor === undefined ? { page: yield* first, options: {} } : yield* resume(request, request.cursor)
    if (!page.next) return SuperviseOutput.result(page.text)
    const cursor = `cur_${randomBytes(6).toString("hex")}`
    if (cursors.size >= KEPT_CURSORS) cursors.delete(cursors.keys().next().value ?? "")
    cursors.set(cursor, { request: { ...request, ...options }, next: page.next })
    return SuperviseOutput.result(`${page.text}\nnext cursor: ${cursor}`, { more: true })
  })
})
