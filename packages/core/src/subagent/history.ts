export * as SubagentHistory from "./history.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { DateTime, Effect } from "effect"
import type { Session } from "#host/session"
import { SubagentRows } from "./rows.js"

const BATCH = 20

export const createdAt = (message: SessionMessage.Info): number => DateTime.toEpochMillis(message.time.created)

export const toolCalls = (message: SessionMessage.Info): SessionMessage.AssistantTool[] =>
  message.type === "assistant" ? message.content.filter((part) => part.type === "tool") : []

/** Its input never arrived whole, so it did not run. */
export const isCut = (call: SessionMessage.AssistantTool): boolean => call.time.ran === undefined

/** The model finished this step. After a crash, the next step closes the open one without a `finish`. */
export const isWhole = (message: SessionMessage.Assistant): boolean =>
  message.time.completed !== undefined && message.finish !== undefined && message.error === undefined

export interface Page {
  /** Oldest first. */
  readonly messages: readonly SessionMessage.Info[]
  readonly more: boolean
}

const newest = (
  sessions: Session.Interface,
  sessionID: Session.ID,
  before: SessionMessage.ID | undefined,
  limit: number,
) => sessions.messages({ sessionID, order: "desc", limit, cursor: before && { id: before, direction: "next" } })

/** The one message before `before`. It does not look further, so `more` only says that there may be more. */
export const previous = (sessions: Session.Interface, sessionID: Session.ID, before: SessionMessage.ID | undefined) =>
  Effect.map(newest(sessions, sessionID, before, 1), (messages): Page => ({ messages, more: messages.length > 0 }))

/** Up to `limit` messages from before `before`, oldest first, and whether there are more. */
export const page = Effect.fnUntraced(function* (
  sessions: Session.Interface,
  input: { sessionID: Session.ID; before?: SessionMessage.ID; limit?: number },
) {
  const limit = Math.min(input.limit ?? BATCH, BATCH)
  const found = yield* newest(sessions, input.sessionID, input.before, limit + 1)
  return { messages: found.slice(0, limit).toReversed(), more: found.length > limit }
})

/** The messages of a session's last run, oldest first. */
export const lastRun = Effect.fnUntraced(function* (sessions: Session.Interface, row: SubagentRows.Row) {
  // No idle marker follows what a fork copied, or a run that a rejected ask ended.
  const earlier = SubagentRows.runs(row).slice(0, -1)
  const since = Math.max(row.time_created, ...earlier.map((each) => each.declinedAt ?? 0))
  const run: SessionMessage.Info[] = []
  while (true) {
    const older = yield* page(sessions, { sessionID: row.id, before: run.at(-1)?.id })
    for (const message of older.messages.toReversed()) {
      if (message.type === "assistant" && createdAt(message) < since) return run.toReversed()
      if (message.type === "idle" && run.length > 0) return run.toReversed()
      run.push(message)
    }
    if (!older.more) return run.toReversed()
  }
})
