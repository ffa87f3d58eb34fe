export * as ChangesRestored from "./restored.js"

import type { Session } from "@opencode/schema/session"
import type { SessionMessage } from "@opencode/schema/session-message"
import { DateTime, Effect } from "effect"
import type { Host } from "../host/host.js"
import { SubagentHistory } from "../read/history.js"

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
 * it back to. That is the start of the first step in which it changed. A time errs on the early side, since an edit that
 * is put back twice does no harm.
 */
export const times = Effect.fnUntraced(function* (
  sessions: Host.Sessions,
  sessionID: Session.ID,
  messageID: SessionMessage.ID,
) {
  const start = (found: readonly SessionMessage.Info[]) => found.findIndex(({ id }) => id === messageID)
  const [first, ...rest] = yield* SubagentHistory.backTo(sessions, sessionID, start)
  const files = new Map<string, number>()
  // It is behind a damaged message, or on stock before a compaction.
  if (first?.id !== messageID) return { since: madeAt(messageID), files }
  let before = endOf(first)
  for (const message of rest.filter((each) => !SubagentHistory.isDamaged(each))) {
    for (const file of (message.type === "assistant" && message.snapshot?.files) || [])
      if (!files.has(file)) files.set(file, before)
    before = Math.max(before, endOf(message))
  }
  return { since: SubagentHistory.createdAt(first), files }
})
