export * as ChangesRestored from "./restored.js"

import type { Session } from "@opencode/schema/session"
import type { SessionMessage } from "@opencode/schema/session-message"
import { DateTime, Effect } from "effect"
import type { Host } from "../host/host.js"
import { SubagentHistory } from "../read/history.js"
import { ChangesChoice } from "./choice.js"
import { ChangesLog } from "./log.js"
import type { Step } from "./move.js"

/** A time that is known only to lie between these. */
export interface Moment {
  readonly earliest: number
  readonly latest: number
}

/** What an undo or a redo of opencode's has done. */
export interface Info {
  /** When it was done. */
  readonly at: number
  /** For each file that it restored, the time that it took the file back to. */
  readonly files: ReadonlyMap<string, Moment>
}

/** An ID holds the time at which it was made, in this many milliseconds, after which it starts again. */
const ID_PERIOD = 2 ** 36

function madeAt(messageID: string): number {
  const [now, time] = [Date.now(), Number.parseInt(messageID.slice(4, 13), 16)]
  return now - ((now - time) % ID_PERIOD)
}

const endOf = (message: SessionMessage.Info) =>
  DateTime.toEpochMillis((message.type === "assistant" && message.time.completed) || message.time.created)

/**
 * When the turns from this message on began, and for each file that changed in them, the time that opencode's undo takes
 * it back to. That is the start of the first step in which it changed.
 */
export const times = Effect.fnUntraced(function* (
  sessions: Host.Sessions,
  sessionID: Session.ID,
  messageID: SessionMessage.ID,
) {
  const start = (found: readonly SessionMessage.Info[]) => found.findIndex(({ id }) => id === messageID)
  const [first, ...rest] = yield* SubagentHistory.backTo(sessions, sessionID, start)
  const files = new Map<string, Moment>()
  // It is behind a damaged message, or on stock before a compaction.
  if (first?.id !== messageID) return { since: madeAt(messageID), files }
  let before = endOf(first)
  for (const message of rest.filter((each) => !SubagentHistory.isDamaged(each))) {
    for (const file of (message.type === "assistant" && message.snapshot?.files) || [])
      if (!files.has(file)) files.set(file, { earliest: before, latest: SubagentHistory.createdAt(message) })
    before = Math.max(before, endOf(message))
  }
  return { since: SubagentHistory.createdAt(first), files }
})

/** What that means for one child's edits. Those from the time `launched` on belong to the undone turns. */
export function plan(restored: Info, steps: readonly Step[], launched: number) {
  // To take an edit out twice does no harm, and nor does putting one back twice. So a doubt goes that way.
  const timeOf = ({ edit }: Step) => {
    const moment = edit.at < restored.at ? restored.files.get(ChangesLog.fileOf(edit)) : undefined
    return edit.at >= launched ? moment?.latest : moment?.earliest
  }
  const [marks, going, coming, withheld]: [Step[], Step[], Step[], Step[]] = [[], [], [], []]
  for (const step of steps) {
    const [{ edit }, time] = [step, timeOf(step)]
    const present = time === undefined ? !edit.out : ChangesLog.wasIn(edit, time)
    const wiped = time !== undefined && edit.at >= time
    if (present && edit.out) marks.push(step)
    if (!present && !edit.out) marks.push({ ...step, out: wiped ? "turn" : "undo" })
    if (edit.at >= launched) {
      if (present) going.push({ ...step, out: "turn" })
    } else if (
      wiped ? !edit.out || edit.out === "turn" || edit.out === "left" : time === undefined && edit.out === "turn"
    )
      (wiped && edit.shell ? withheld : coming).push(step)
  }
  const unsure = ChangesChoice.doubtful(going.filter((step) => timeOf(step) === undefined))
  return {
    /** These make the log say what the restored files hold. */
    marks,
    going: going.filter(({ edit }) => !unsure.includes(edit.path)),
    coming,
    /** Nobody has agreed to undo what may be a person's work, except in the files that opencode has taken back anyway. */
    unsure,
    /** A command of the undone turns may have made these, so they are not put back unasked. */
    withheld,
  }
}
