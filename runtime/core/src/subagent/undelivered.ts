export * as SubagentUndelivered from "./undelivered.js"

import { Effect, FiberSet } from "effect"
import { SessionObserver } from "../session/observer.js"
import { SubagentActivity } from "./activity.js"
import { SubagentLedger } from "./store/ledger.js"
import type { SubagentLive } from "./live.js"
import type { SubagentRows } from "./store/rows.js"

/** The ID of a notice that no job gave one. It sorts by time as other message IDs do, and any server derives the same. */
export const noticeID = (childID: string, time: number): string =>
  `msg_${(time * 0x1000).toString(16).slice(-12)}${childID.slice(-14)}`

/** Keeps each result in the ledger from the end of its run until the parent has it, so that a crash cannot lose it. */
export const make = Effect.gen(function* () {
  const activity = yield* SubagentActivity.Service
  const ledger = yield* SubagentLedger.Service
  const fork = yield* FiberSet.makeRuntime()

  const write = (sessionID: string, startedAt: number | string, result: SubagentRows.Undelivered | null) =>
    SessionObserver.guard(() => ledger.note(sessionID, { undelivered: { [startedAt]: result } }))

  return {
    /** Without a result, the run owes none. */
    keep: (entry: SubagentLive.Entry, startedAt: number, result?: SubagentRows.Undelivered) =>
      write(entry.id, startedAt, result ?? null),

    /** Forgets a result once every delivery of this child is over, and so is the call that returns it, if one does. */
    release(entry: SubagentLive.Entry, startedAt: number, toolCallID?: string): void {
      const over = () => entry.owed === 0 && !entry.parent?.run?.calls.has(toolCallID ?? "")
      const forget = () => (entry.deleted ? Effect.void : write(entry.id, startedAt, null))
      fork(Effect.andThen(activity.until(over), forget))
    },

    /** A result that a call was to return goes out as this notice instead. */
    identify: Effect.fnUntraced(function* (sessionID: string, id: string) {
      const kept = Object.entries((yield* ledger.get(sessionID))?.ledger.undelivered ?? {})
      const [startedAt] = kept.findLast(([, result]) => result.notice && !result.id) ?? []
      if (startedAt && !kept.some(([, result]) => result.id === id)) yield* write(sessionID, startedAt, { id })
    }),
  }
})
