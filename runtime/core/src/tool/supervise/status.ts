export * as SessionStatusTool from "./status.js"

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

export const make = Effect.fnUntraced(function* (paged: SupervisePager.Pager) {
  const sessions = yield* Session.Service
  const activity = yield* SubagentActivity.Service
  const ledger = yield* SubagentLedger.Service
  const status = yield* SubagentStatus.Service
  const access = yield* SuperviseAccess.make

  // A long inbox goes on in the next page, under the same record.
  const withInbox = (record: Subagent.Status, items: readonly object[]): SupervisePager.Page => {
    const shown = SuperviseOutput.fitting(items.map(SubagentText.json), Buffer.byteLength(line(record)))
    const text = line(record, { inbox: items.slice(0, shown) })
    if (shown === items.length) return { text }
    return { text, next: () => Effect.sync(() => withInbox(record, items.slice(shown))) }
  }

  const one = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const inbox = yield* sessions.inbox(sessionID).pipe(Effect.mapError(SuperviseAccess.unreadable(sessionID)))
    const [record] = yield* status.of(yield* ledger.some([sessionID]))
    if (!record) return yield* SuperviseAccess.deleted(sessionID)
    const items = inbox.map((item) => ({
      id: item.id,
      delivery: item.delivery,
      excerpt: SuperviseOutput.inboxExcerpt(item),
    }))
    return withInbox({ ...record, pendingInbox: items.length }, items)
  })

  // The first page fixes the IDs and their order. Each page reads its own records afresh, and skips the deleted.
  const list = (ids: readonly string[]): Effect.Effect<SupervisePager.Page> =>
    Effect.gen(function* () {
      const batch = ids.slice(0, BATCH)
      const rows = new Map<string, SubagentRows.Row>((yield* ledger.some(batch)).map((row) => [row.id, row]))
      const present = batch.flatMap((id) => rows.get(id) ?? [])
      const lines = (yield* status.of(present)).map((record) => line(record))
      const shown = SuperviseOutput.fitting(lines)
      const rest = ids.slice(shown < lines.length ? ids.indexOf(present[shown]?.id ?? "") : BATCH)
      if (lines.length === 0 && rest.length > 0) return yield* list(rest)
      const text = lines.slice(0, shown).join("\n") || "The remaining subagents were deleted."
      return rest.length > 0 ? { text, next: () => list(rest) } : { text }
    })

  const unfinished = (row: SubagentRows.Row) =>
    SubagentLive.active(activity.get(row.id)) || SubagentRows.lastRun(row).unfinished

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
      const all = Effect.gen(function* () {
        const descendants = yield* ledger.descendants(context.sessionID)
        if (descendants.length === 0) return { text: "You have no subagents. Start one with subagent." }
        const rows = yield* access.onlyReadable(context, descendants)
        if (rows.length === 0)
          return { text: "A subagent_read rule hides all your subagents. Their results still arrive." }
        const open = new Set(rows.filter(unfinished))
        const ordered = [...open, ...rows.filter((each) => !open.has(each)).toReversed()]
        return yield* list(ordered.map((each) => each.id))
      })
      const request = { tool: name, context, sessionID: row?.id ?? context.sessionID, cursor: input.cursor }
      return yield* paged(request, row ? one(row.id) : all)
    }),
  })
})
