import type { Subagent } from "#api/subagent"
import { isChecked, tally, totalCost } from "./look"
import { count, dollars, dotted } from "./text"

/** The spans that a client offers for looking back, in milliseconds. */
export const SPANS = { "1 hour": 3_600_000, "12 hours": 43_200_000, "24 hours": 86_400_000, "7 days": 604_800_000 }

/** What it changed, such as "2 files +10 −3". */
export const changedBy = ({ changes }: Subagent.Status) =>
  changes !== undefined &&
  changes.files > 0 &&
  `${count(changes.files, "file")} +${changes.added} −${changes.removed}${changes.undone ? ", undone" : ""}`

/** The cost of these subagents. A model with no price reports none, which does not make it free. */
export function costWords(statuses: readonly Subagent.Status[]) {
  const unpriced = statuses.filter(({ cost, tokens }) => cost === 0 && tokens.input + tokens.output > 0).length
  const known = dollars(totalCost(statuses))
  if (!known) return unpriced > 0 && "cost unknown"
  return unpriced > 0 ? `${known}, and ${unpriced} of unknown cost` : known
}

/** What these subagents came to, in one line: their states, checks, changes, unread results and cost. */
export function summary(statuses: readonly Subagent.Status[]) {
  const checked = statuses.filter(isChecked).length
  const changed = statuses.filter(({ changes }) => changes?.files && !changes.undone).length
  const unread = statuses.filter((status) => status.unread).length
  return dotted(
    ...tally(statuses).map(({ text }) => text),
    checked > 0 && `${checked} checked`,
    changed > 0 && `${changed} with changes`,
    unread > 0 && `${count(unread, "result")} unread`,
    costWords(statuses),
  )
}
