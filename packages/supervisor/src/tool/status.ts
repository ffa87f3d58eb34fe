export * as SessionStatusTool from "./status.js"

import { Effect, Schema } from "effect"
import type { Subagent } from "#api/subagent"
import { SubagentControl } from "../control/control.js"
import { SubagentWork } from "../control/work.js"
import { SubagentAdvice } from "../delivery/advice.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentContract } from "../subagent-contract.js"
import { SubagentText } from "../text.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import type { SupervisePager } from "./pager.js"

export const name = "session_status"

// More records than this never fit in one result.
const BATCH = 130

/** A status record as one line, with the next step for a state that needs one. */
export const line = (status: Subagent.Status, caller: SubagentAdvice.Reader): string =>
  SubagentText.json({
    ...status,
    // The notice has all of it.
    question: status.question && { ...status.question, text: SubagentText.excerpt(status.question.text, 2000) },
    hint: SubagentAdvice.hint(status, caller),
  })

type Key = Pick<SubagentRows.Row, "id" | "created">

interface Position {
  /** Of one subagent: the next item of its inbox. */
  readonly inboxID?: string
  /** Of the list: those that were unfinished at the first page, and how many of them have been shown. */
  readonly open?: { readonly ids: readonly string[]; readonly shown: number }
  /** Of the list: the newest of the others that has yet to be shown. */
  readonly ended?: Key
}

type Page = SupervisePager.Page<Position>
type Reading = Effect.Success<ReturnType<SubagentControl.Interface["read"]>>
type Listing = Effect.Success<ReturnType<SubagentControl.Interface["list"]>>

const notAfter = (row: Key, key: Key) => (row.created === key.created ? row.id <= key.id : row.created < key.created)

export const make = Effect.fnUntraced(function* (pager: SupervisePager.Pager) {
  const control = yield* SubagentControl.Service
  const paged = pager<Position>(name)

  // A long inbox goes on in the next page, under the same record.
  const one = Effect.fnUntraced(function* (
    reading: Reading,
    from: Position | undefined,
    caller: SubagentAdvice.Reader,
  ) {
    const { record, inbox, before } = yield* reading.status
    const hint = SubagentAdvice.hint(record, caller, before)
    const start = inbox.findIndex((item) => item.id === from?.inboxID)
    const items = inbox
      .slice(Math.max(0, start))
      .map((item) => ({ id: item.id, delivery: item.delivery, excerpt: SubagentWork.inboxExcerpt(item) }))
    const shown = SubagentText.fitting(
      items.map(SubagentText.json),
      Buffer.byteLength(SubagentText.json({ ...record, hint })),
    )
    const next = items[shown]
    return {
      text: SubagentText.json({ ...record, inbox: items.slice(0, shown), hint }),
      next: next && { inboxID: next.id },
    }
  })

  // The first page fixes the order, so that a subagent which starts or ends between two pages still comes once.
  const list = Effect.fnUntraced(function* (
    { rows, hidden, unfinished, records }: Listing,
    from: Position | undefined,
    caller: SubagentAdvice.Reader,
  ): Effect.fn.Return<Page> {
    if (hidden > 0 && rows.length === 0)
      return { text: "A subagent_read rule hides all your subagents. Their results still arrive." }
    if (rows.length === 0) return { text: "You have no subagents. Start one with subagent." }
    const open = from?.open ?? { ids: rows.filter(unfinished).map((row) => row.id), shown: 0 }
    const rank = new Map(open.ids.map((id, index) => [id, index]))
    const ordered = [
      ...rows.filter((row) => (rank.get(row.id) ?? -1) >= open.shown),
      ...rows.filter((row) => !rank.has(row.id) && (!from || (from.ended && notAfter(row, from.ended)))).toReversed(),
    ]
    const found = yield* records(ordered.slice(0, BATCH))
    const lines = found.map((record) => line(record, caller))
    const fitting = SubagentText.fitting(lines)
    const text = lines.slice(0, fitting).join("\n") || "The remaining subagents were deleted."
    const left = found[fitting]?.sessionID
    const shown = left ? ordered.findIndex((row) => row.id === left) : BATCH
    const next = ordered[shown]
    if (!next) return { text }
    const ended = ordered.slice(shown).find((row) => !rank.has(row.id))
    return {
      text,
      next: {
        open: { ids: open.ids, shown: rank.get(next.id) ?? open.ids.length },
        ended: ended && { id: ended.id, created: ended.created },
      },
    }
  })

  return define({
    name,
    permission: SubagentContract.actions[name],
    description:
      "Check whether your subagents are running, stalled, retrying, waiting for the user or done, or find their IDs again. One JSON record a line. Like the other session_* and subagent_* tools, it is for diagnosis and rescue: results and alerts arrive unasked, so do not poll.",
    input: Schema.Struct({
      sessionID: Schema.optionalKey(
        Schema.String.annotate({
          description: "One subagent, with its inbox and changed files. Omit for all, unfinished first",
        }),
      ),
      cursor: SuperviseInput.Cursor,
    }),
    execute: Effect.fn("SessionStatusTool.execute")(function* (input, context, actor, caller) {
      const request = { context, cursor: input.cursor }
      if (input.sessionID === undefined) {
        const listing = yield* control.list(actor, context.sessionID)
        return yield* paged({ ...request, sessionID: context.sessionID }, ({ from }) => list(listing, from, caller))
      }
      const reading = yield* control.read(actor, input.sessionID)
      return yield* paged({ ...request, sessionID: reading.sessionID }, ({ from }) => one(reading, from, caller))
    }),
  })
})
