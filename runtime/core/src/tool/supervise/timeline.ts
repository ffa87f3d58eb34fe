export * as SessionTimelineTool from "./timeline.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect, Schema } from "effect"
import { Session } from "#host/session"
import type { ToolFailure } from "#host/tool-failure"
import { SubagentActivity } from "../../subagent/activity.js"
import { SubagentHistory } from "../../subagent/read/history.js"
import { SubagentLedger } from "../../subagent/store/ledger.js"
import { SubagentLive } from "../../subagent/live.js"
import { SubagentOwner } from "../../subagent/store/owner.js"
import type { SubagentRows } from "../../subagent/store/rows.js"
import { SubagentTimeline } from "../../subagent/read/timeline.js"
import { SuperviseAccess } from "./access.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import { SuperviseOutput } from "./output.js"
import type { SupervisePager } from "./pager.js"

export const name = "session_timeline"

const DEFAULT_LIMIT = 30
// More lines than this never fit in one result.
const MAX_LIMIT = 250

const DAMAGED = "A stored message is damaged, so tool calls may be missing. session_messages shows where."

interface Position {
  /** Oldest first. */
  readonly items: readonly SubagentTimeline.Item[]
  /** The oldest message that was read. Absent once all have been. */
  readonly unread?: { readonly before?: SessionMessage.ID; readonly at: number }
}

export const make = Effect.fnUntraced(function* (paged: SupervisePager.Pager) {
  const sessions = yield* Session.Service
  const activity = yield* SubagentActivity.Service
  const ledger = yield* SubagentLedger.Service
  const access = yield* SuperviseAccess.make

  const liveness = Effect.fnUntraced(function* (row: SubagentRows.Row) {
    const entry = activity.get(row.id)
    const alive = SubagentLive.executes(entry) || (yield* SubagentOwner.elsewhere(row.ledger.owner))
    return { alive, lastActivity: entry?.lastActivity }
  })

  const runs = Effect.fnUntraced(function* (rows: readonly SubagentRows.Row[]) {
    const live = yield* Effect.forEach(rows, liveness)
    const markers = Map.groupBy(yield* ledger.endings(rows.map((row) => row.id)), (marker) => marker.session_id)
    return rows.flatMap((row, index) =>
      SubagentTimeline.runs(row, markers.get(row.id) ?? [], live[index] ?? { alive: false }),
    )
  })

  // Runs are few and are read at once. Tool calls are read backwards, until no unread one can belong on this page.
  const page = (
    calls: (message: SessionMessage.Info) => SubagentTimeline.Item[],
    sessionID: Session.ID,
    limit: number,
    start: Position,
  ): Effect.Effect<SupervisePager.Page, ToolFailure> =>
    Effect.gen(function* () {
      const at = { ...start, damaged: false }
      const certain = () => at.items.filter((item) => !at.unread || item.startedAt >= at.unread.at)
      while (at.unread && certain().length <= Math.min(limit, MAX_LIMIT)) {
        const older = yield* SubagentHistory.page(sessions, { sessionID, before: at.unread.before }).pipe(
          Effect.mapError(SuperviseAccess.unreadable(sessionID)),
        )
        at.damaged ||= older.messages.some(SubagentHistory.isDamaged)
        const oldest = older.messages[0]
        at.items = [...older.messages.flatMap(calls), ...at.items].toSorted((a, b) => a.startedAt - b.startedAt)
        at.unread = older.more && oldest ? { before: oldest.id, at: SubagentHistory.createdAt(oldest) } : undefined
      }
      const newest = certain()
        .slice(-Math.min(limit, MAX_LIMIT))
        .toReversed()
        .map((item) => SubagentTimeline.line(item, Date.now()))
      const shown = SuperviseOutput.fitting(newest)
      const lines = [...newest.slice(0, shown).toReversed(), ...(at.damaged ? [DAMAGED] : [])]
      const text = lines.join("\n") || "No tool calls or subagent runs yet."
      const rest = { items: at.items.slice(0, at.items.length - shown), unread: at.unread }
      if (rest.items.length === 0 && !rest.unread) return { text }
      return { text, next: (changed) => page(calls, sessionID, changed.limit ?? DEFAULT_LIMIT, rest) }
    })

  return define({
    name,
    permission: "subagent_read",
    description:
      "List a session's tool calls and subagent runs with status and timing, to find what was slow, failed or timed out. One JSON object a line, newest page first.",
    input: Schema.Struct({
      sessionID: Schema.optionalKey(
        Schema.String.annotate({ description: "A subagent, for its own calls. Omit for this session" }),
      ),
      limit: SuperviseInput.Limit(`Lines a page, default ${DEFAULT_LIMIT}`),
      cursor: SuperviseInput.Cursor,
    }),
    execute: Effect.fn("SessionTimelineTool.execute")(function* (input, context) {
      const own = input.sessionID === undefined || input.sessionID === context.sessionID
      const sessionID = own ? context.sessionID : (yield* access.readable(context, input.sessionID)).id
      if (own) yield* access.permit(context, "subagent_read", context.agent)
      const first = Effect.gen(function* () {
        const children = yield* access.onlyReadable(context, yield* ledger.children(sessionID))
        const row = yield* ledger.get(sessionID)
        const ownRuns = row?.parent_id ? yield* runs([row]) : []
        const live = row ? yield* liveness(row) : { alive: false }
        const calls = (message: SessionMessage.Info) =>
          SubagentHistory.toolCalls(message).map((part) => SubagentTimeline.call(part, ownRuns, live))
        const items = [...ownRuns, ...(yield* runs(children))]
        return yield* page(calls, sessionID, input.limit ?? DEFAULT_LIMIT, { items, unread: { at: Infinity } })
      })
      return yield* paged({ ...input, tool: name, context, sessionID }, first)
    }),
  })
})
