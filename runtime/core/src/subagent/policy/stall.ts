export * as SubagentStall from "./stall.js"

import { Duration, Effect, Layer } from "effect"
import { Job } from "#host/job"
import { Session } from "#host/session"
import { SubagentActivity } from "../activity.js"
import { JobWatch } from "../job-watch.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentNotice } from "../delivery/notice.js"

function text(quietMs: number, moved: boolean, supervises: boolean): string {
  const quiet = Duration.format(Duration.seconds(Math.max(1, Math.round(quietMs / 1000))))
  return [
    `The subagent's model has sent nothing for ${quiet}. It may still be thinking: nothing was cancelled, and its result still follows if it finishes.`,
    ...(moved ? ["It was moved to the background so that you can act."] : []),
    ...(supervises
      ? [
          'Read what it has written with session_messages. Then call subagent_wait to give it more time, subagent_send with delivery "interrupt" to restart its step, or subagent_fork to finish from its work.',
        ]
      : []),
  ].join("\n")
}

/** Tells the parent of a child that turns stalled, and frees a parent that is blocked on it. */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const sessions = yield* Session.Service
    const jobs = yield* Job.Service
    const activity = yield* SubagentActivity.Service
    const ledger = yield* SubagentLedger.Service

    activity.on(
      "stalled",
      Effect.fnUntraced(function* (entry) {
        const row = yield* ledger.get(entry.id)
        const job = yield* jobs.get(entry.id)
        if (!row || !entry.parent || !entry.run?.stalled || entry.stopping > 0) return
        const blocking = JobWatch.blocks(job)
        entry.moved ||= blocking
        // The notice first, so that the step which the freed parent takes next has it.
        yield* SubagentNotice.send(sessions, SubagentNotice.recovery(row, entry.parent.id), {
          state: "stalled",
          text: text(Date.now() - (entry.lastActivity ?? 0), blocking, entry.parent.supervises),
          wake: row.ledger.background === true,
        })
        if (blocking && entry.run) yield* jobs.background(entry.id)
      }),
    )
  }),
)
