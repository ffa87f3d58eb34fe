export * as SubagentRecovery from "./recovery.js"

import { Effect, Layer } from "effect"
import { Job } from "#host/job"
import { Session } from "#host/session"
import { SessionObserver } from "../../session/observer.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentLedger } from "./ledger.js"
import { SubagentNotice } from "../delivery/notice.js"
import { SubagentOwner } from "./owner.js"
import { SubagentResults } from "../results.js"
import { SubagentRows } from "./rows.js"
import { SubagentUndelivered } from "../undelivered.js"

/** At start-up, delivers each result that a crash caught between the end of a run and the parent's inbox. */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const sessions = yield* Session.Service
    const jobs = yield* Job.Service
    const ledger = yield* SubagentLedger.Service
    const results = yield* SubagentResults.Service

    const returned = (parentID: Session.ID, toolCallID: string | undefined) =>
      Effect.map(SubagentHistory.page(sessions, { sessionID: parentID }), ({ messages }) =>
        messages
          .flatMap(SubagentHistory.toolCalls)
          .some((call) => call.id === toolCallID && call.time.completed !== undefined),
      )

    // What cannot be read may have been an answer.
    const answered = (row: SubagentRows.Row) =>
      SubagentHistory.lastRun(sessions, row).pipe(
        Effect.map((run) => run.some((message) => message.type === "assistant" || SubagentHistory.isDamaged(message))),
        Effect.orElseSucceed(() => true),
      )

    // The crash came before the result was kept. No later run can have started, so the history gives it.
    const rebuild = Effect.fnUntraced(function* (row: SubagentRows.Row, startedAt: number, hasJob: boolean) {
      const run = SubagentRows.lastRun(row)
      if (run.recorded?.startedAt !== startedAt || run.unfinished) return undefined
      const declined = run.recorded.declinedAt !== undefined
      // An interrupt with no job row left was a cancel, which reports nothing. Nor does a wake-up that found no input.
      if (run.outcome === "interrupted" && !declined && !hasJob) return undefined
      if (run.outcome === "succeeded" && !(yield* answered(row))) return undefined
      return yield* results.describe(row, { outcome: run.outcome, error: row.failure ?? undefined, declined })
    })

    const recover = Effect.fnUntraced(function* (row: SubagentRows.Row) {
      if (!row.parent_id || (yield* SubagentOwner.elsewhere(row.ledger.owner))) return
      const kept = Object.entries(row.ledger.undelivered ?? {}).toSorted(([a], [b]) => Number(a) - Number(b))
      const rows = (yield* jobs.pendingBackground).filter((job) => job.id === row.id)
      const unnamed = rows.filter((job) => !kept.some(([, result]) => result.id === job.notificationID))
      for (const [startedAt, result] of kept) {
        // Beside a result that is kept, a job that still runs is that of the next run.
        const job = result.id
          ? rows.find((each) => each.notificationID === result.id)
          : unnamed.findLast((each) => !result.notice || each.status !== "running")
        const notice = result.notice ?? (yield* rebuild(row, Number(startedAt), job !== undefined))
        if (notice && (result.id || !(yield* returned(row.parent_id, result.toolCallID)))) {
          const id = result.id ?? job?.notificationID ?? SubagentUndelivered.noticeID(row.id, Number(startedAt))
          // Starting a server starts no run.
          const about = SubagentNotice.recovery(row, row.parent_id)
          yield* SubagentNotice.send(sessions, about, { ...notice, id, wake: false })
        }
        // A row that says "running" would run the child again.
        if (notice && job?.status === "running") yield* jobs.completeBackground(job.notificationID)
        // A finished one is left for the service, to wake the parent. It stays named, or a later result would take its ID.
        const left = notice && job && job.status !== "running" ? { notice, id: job.notificationID } : null
        yield* ledger.note(row.id, { undelivered: { [startedAt]: left } })
      }
      if (!SubagentRows.lastRun(row).unfinished) yield* ledger.note(row.id, { owner: null })
    })

    yield* SessionObserver.guard(() =>
      Effect.flatMap(
        ledger.owned,
        Effect.forEach((row) => SessionObserver.guard(() => recover(row))),
      ),
    )
  }),
)
