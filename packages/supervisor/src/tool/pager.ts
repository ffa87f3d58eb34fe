export * as SupervisePager from "./pager.js"

import { randomBytes } from "node:crypto"
import type { Tool } from "@opencode/schema/tool"
import { Effect } from "effect"
import { ToolFailure } from "./failure.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentAccess } from "../control/access.js"
import { SubagentActor } from "../control/actor.js"
import { SubagentSearch } from "../read/search.js"
import { SuperviseOutput } from "./output.js"

/** For each caller and tool. */
const KEPT_CURSORS = 256

/** What a call with a cursor can change. What it leaves out stays as on the page before. */
interface Options {
  readonly limit?: number
  readonly full?: boolean
  /** A cursor serves only the search that gave it. */
  readonly query?: string
}

export interface Page<Position> {
  readonly text: string
  readonly next?: Position
}

interface Request extends Options {
  readonly context: Tool.Context
  /** The session that is read. */
  readonly sessionID: string
  readonly cursor?: string
}

const expired = (tool: string) =>
  new ToolFailure({
    message: `This "cursor" has expired, or belongs to another tool, session or query. Call ${tool} without it to start again.`,
  })

const failure = (tool: string, sessionID: string, error: { readonly _tag: string }) => {
  if (error instanceof SubagentActor.RefusedError) return error
  if (error instanceof SubagentSearch.QueryTooLongError) return new ToolFailure({ message: error.message })
  return error._tag === "SubagentReader.StalePositionError"
    ? expired(tool)
    : SubagentAccess.unreadable(sessionID)(error)
}

/** Gives the page that the request's cursor names, or else the first. */
type Paged<Position> = (
  request: Request,
  read: (options: Options & { readonly from?: Position }) => Effect.Effect<Page<Position>, { readonly _tag: string }>,
) => Effect.Effect<ReturnType<typeof SuperviseOutput.result>, ToolFailure | SubagentActor.RefusedError>

/** A cursor is a short name for a position, which a model copies more surely than the position itself. */
function cursorsOf<Position>(tool: string) {
  type Held = Options & { readonly sessionID: string; readonly from: Position }
  const callers = new Map<string, Map<string, Held>>()

  const paged: Paged<Position> = Effect.fnUntraced(function* ({ context, sessionID, ...request }, read) {
    const held = request.cursor === undefined ? undefined : callers.get(context.sessionID)?.get(request.cursor)
    const query = request.query ?? held?.query
    if (request.cursor !== undefined && (held?.sessionID !== sessionID || held.query !== query))
      return yield* expired(tool)
    const options = { limit: request.limit ?? held?.limit, full: request.full ?? held?.full, query }
    const page = yield* Effect.mapError(read({ ...options, from: held?.from }), (error) =>
      failure(tool, sessionID, error),
    )
    if (!page.next) return SuperviseOutput.result(page.text)

    const cursor = `cur_${randomBytes(6).toString("hex")}`
    const cursors = callers.get(context.sessionID) ?? new Map<string, Held>()
    if (cursors.size >= KEPT_CURSORS) cursors.delete(cursors.keys().next().value ?? "")
    callers.set(context.sessionID, cursors.set(cursor, { ...options, sessionID, from: page.next }))
    return SuperviseOutput.result(`${page.text}\nnext cursor: ${cursor}`, { more: true })
  })
  return { paged, forget: (callerID: string) => void callers.delete(callerID) }
}

export type Pager = Effect.Success<typeof make>

/** Gives each tool its own cursors. */
export const make = Effect.gen(function* () {
  const tools: Array<{ readonly forget: (callerID: string) => void }> = []
  const observer = yield* SessionObserver.Service
  yield* observer.each({ "session.deleted": ({ data }) => tools.forEach((tool) => tool.forget(data.sessionID)) })
  return <Position>(tool: string): Paged<Position> => {
    const cursors = cursorsOf<Position>(tool)
    tools.push(cursors)
    return cursors.paged
  }
})
