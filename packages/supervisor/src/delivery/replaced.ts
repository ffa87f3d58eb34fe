export * as SubagentReplaced from "./replaced.js"

import { Effect } from "effect"
import type { Host } from "../host/host.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentRows } from "../store/rows.js"

/**
 * The messages of each run that an interrupting send has replaced since the last result, oldest first. Such a run has no
 * result of its own, so the answers that it had finished go with that of the run `runID`.
 */
export const before = Effect.fnUntraced(function* (
  sessions: Host.Sessions,
  row: SubagentRows.Row,
  runID = Infinity,
  tookSteps = true,
) {
  const { toldAt = 0, undelivered } = row.ledger
  const earlier = SubagentRows.runs(row).filter(({ startedAt }) => startedAt < runID && startedAt > toldAt)
  const untold = earlier.slice(earlier.findLastIndex(({ ending }) => ending && ending.reason !== "replaced") + 1)
  // A run with no end was cut off by a crash. It is read with the steps of the one that follows it, if that took any.
  const last = untold.at(-1)
  const unread = !tookSteps && last && !last.ending && !undelivered?.[last.startedAt]
  const ends = [...untold.flatMap(({ endedAt }) => endedAt ?? []), ...(unread ? [runID] : [])]
  if (!untold[0] || ends.length === 0) return []
  const since = untold[0].startedAt
  const found = yield* SubagentHistory.backTo(sessions, row.id, (messages) =>
    messages.findLastIndex((message) => SubagentHistory.createdAt(message) < since),
  )
  return ends.map((end, index) =>
    found.filter((message) => {
      const at = SubagentHistory.createdAt(message)
      return at >= since && at > (ends[index - 1] ?? 0) && at <= end
    }),
  )
})
