export * as SessionStatusTool from "./status.js"

import type { Tool } from "@opencode/schema/tool"
import { Effect, Schema } from "effect"
import type { Subagent } from "#api/subagent"
import { Session } from "#host/session"
import { SubagentActivity } from "../../subagent/activity.js"
import { SubagentLedger } from "../../subagent/store/ledger.js"
import { SubagentLive } from "../../subagent/live.js"
import { SubagentRows } from "../../subagent/store/rows.js"
import { SubagentStatus } from "../../subagent/read/status.js"
import { SubagentText } from "../../subagent/text.js"
import { SuperviseAccess } from "./access.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import { SuperviseOutput } from "./output.js"
import type { SupervisePager } from "./pager.js"

export const name = "session_status"

// More records than this never fit in one result.
const BATCH = 130

const HINTS: Partial<Record<Subagent.State | Subagent.Outcome, string>> = {
  stalled: "Read it with session_messages. Then subagent_wait, subagent_send (interrupt) or subagent_fork.",
  claimed: "Not running here. Read it with session_messages; continue it with subagent_send or subagent_fork.",
  failed: "Read it with session_messages; continue it with subagent_send or subagent_fork.",
  needs_input: "Only the user can answer this.",
}

/** A status record as one line, with the next step for a state that needs one. */
export const line = (status: Subagent.Status, extra: object = {}): string =>
  SubagentText.json({ ...status, ...extra, hint: HINTS[status.state] ?? (status.outcome && HINTS[status.outcome]) })

type Key = Pick<SubagentRows.Row, "id" | "time_created">

interface Position {
  /** Of one subagent: the next item of its inbox. */
  readonly inboxID?: string
  /** Of the list: those that were unfinished at the first page, and how many of them have been shown. */
  readonly open?: { readonly ids: readonly string[]; readonly shown: number }
  /** Of the list: the newest of the others that has yet to be shown. */
  readonly ended?: Key
}

type Page = SupervisePager.Page<Position>

const notAfter = (row: Key, key: Key) =>
  row.time_created === key.time_created ? row.id <= key.id : row.time_created < key.time_created

export const make = Effect.fnUntraced(function* (pager: SupervisePager.Pager) {
  const sessions = yield* Session.Service
  const activity = yield* SubagentActivity.Service
  const ledger = yield* SubagentLedger.Service
  const status = yield* SubagentStatus.Service
  const access = yield* SuperviseAccess.make
  const paged = yield* pager<Position>(name)

  // A long inbox goes on in the next page, under the same record.
  const one = Effect.fnUntraced(function* (sessionID: Session.ID, from: Position | undefined) {
    const inbox = yield* sessions.inbox(sessionID).pipe(Effect.mapError(SuperviseAccess.unreadable(sessionID)))
    const [found] = yield* status.of(yield* ledger.some([sessionID]))
    if (!found) return yield* SuperviseAccess.deleted(sessionID)
    const record = { ...found, pendingInbox: inbox.length }
    const start = inbox.findIndex((item) => item.id === from?.inboxID)
    const items = inbox
      .slice(Math.max(0, start))
      .map((item) => ({ id: item.id, delivery: item.delivery, excerpt: SuperviseOutput.inboxExcerpt(item) }))
    const shown = SubagentText.fitting(items.map(SubagentText.json), Buffer.byteLength(line(record)))
    const next = items[shown]
    return { text: line(record, { inbox: items.slice(0, shown) }), next: next && { inboxID: next.id } }
  })

  const unfinished = (row: SubagentRows.Row) =>
    SubagentLive.active(activity.get(row.id)) || SubagentRows.lastRun(row).unfinished

  // The first page fixes the order, so that a subagent which starts or ends between two pages still comes once.
  const list = Effect.fnUntraced(function* (
    rows: readonly SubagentRows.Row[],
    from: Position | undefined,
  ): Effect.fn.Return<Page> {
    const open = from?.open ?? { ids: rows.filter(unfinished).map((row) => row.id), shown: 0 }
    const rank = new Map(open.ids.map((id, index) => [id, index]))
    const ordered = [
      ...rows.filter((row) => (rank.get(row.id) ?? -1) >= open.shown),
      ...rows.filter((row) => !rank.has(row.id) && (!from || (from.ended && notAfter(row, from.ended)))).toReversed(),
    ]
    const lines = (yield* status.of(ordered.slice(0, BATCH))).map((record) => line(record))
    const shown = SubagentText.fitting(lines)
    const text = lines.slice(0, shown).join("\n") || "The remaining subagents were deleted."
    const next = ordered[shown]
    if (!next) return { text }
    const ended = ordered.slice(shown).find((row) => !rank.has(row.id))
    return {
      text,
      next: {
        open: { ids: open.ids, shown: rank.get(next.id) ?? open.ids.length },
        ended: ended && { id: ended.id, time_created: ended.time_created },
      },
    }
  })

  const all = Effect.fnUntraced(function* (context: Tool.Context, from: Position | undefined) {
    const descendants = yield* ledger.descendants(context.sessionID)
    if (descendants.length === 0) return { text: "You have no subagents. Start one with subagent." }
    const rows = yield* access.onlyReadable(context, descendants)
    if (rows.length === 0) return { text: "A subagent_read rule hides all your subagents. Their results still arrive." }
    return yield* list(rows, from)
  })

  return define({
    name,
    permission: "subagent_read",
    description:
      "Check whether your subagents are running, stalled, retrying, waiting for the user or done, or find their IDs again. One JSON record a line. Like the other session_* and subagent_* tools, it is for diagnosis and rescue: results and stall notices arrive unasked, so do not poll.",
    input: Schema.Struct({
      sessionID: Schema.optionalKey(
        Schema.String.annotate({ description: "One subagent, with its inbox. Omit for all, unfinished first" }),
      ),
      cursor: SuperviseInput.Cursor,
    }),
    execute: Effect.fn("SessionStatusTool.execute")(function* (input, context) {
      const row = input.sessionID === undefined ? undefined : yield* access.readable(context, input.sessionID)
      const request = { context, sessionID: row?.id ?? context.sessionID, cursor: input.cursor }
      return yield* paged(request, ({ from }) => (row ? one(row.id, from) : all(context, from)))
    }),
  })
})
