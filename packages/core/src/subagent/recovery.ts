export * as SubagentRecovery from "./recovery.js"

import { Effect, Layer } from "effect"
import { Job } from "#host/job"
import { Session } from "#host/session"
import { SessionObserver } from "../session/observer.js"
import { SubagentHistory } from "./history.js"
import { SubagentLedger } from "./ledger.js"
import { SubagentNotice } from "./notice.js"
import { SubagentOwner } from "./owner.js"
import { SubagentResults } from "./results.js"
import { SubagentRows } from "./rows.js"

/** At start-up, delivers each result that a crash caught between the end of a run and the parent's inbox. */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const sessions = yield* Session.Service
    const jobs = yield* Job.Service
    const ledger = yield* SubagentLedger.Service
    const results = yield* SubagentResults.Service

    const delivered = Effect.fnUntraced(function* (row: SubagentRows.Row, parentID: Session.ID, endedAt: number) {
      const reports = (metadata: Readonly<Record<string, unknown>> | undefined) =>
        metadata?.source === "subagent" && metadata.childID === row.id && metadata.state !== "stalled"
      const inbox = yield* sessions.inbox(parentID)
      const queued = inbox.some(
        (item) =>
          item.type === "synthetic" && reports(item.payload.metadata) && item.time.created.epochMilliseconds >= endedAt,
      )
      const callID = SubagentRows.lastRun(row).recorded?.toolCallID
      const { messages } = yield* SubagentHistory.page(sessions, { sessionID: parentID })
      const read = messages.some(
        (message) =>
          message.type === "synthetic" && reports(message.metadata) && SubagentHistory.createdAt(message) >= endedAt,
      )
      const returned = messages
        .flatMap(SubagentHistory.toolCalls)
        .some((call) => call.id === callID && !row.ledger.background && call.time.completed !== undefined)
      return queued || read || returned
    })

    const recover = Effect.fnUntraced(function* (row: SubagentRows.Row) {
      const run = SubagentRows.lastRun(row)
      if (!row.parent_id || !run.recorded || run.endedAt === undefined) return
      if (yield* SubagentOwner.elsewhere(row.ledger.owner)) return
      const job = (yield* jobs.pendingBackground).findLast((each) => each.id === row.id)
      const declined = run.recorded.declinedAt !== undefined
      // An interrupt with no job row left was a cancel, which reports nothing.
      const owed = run.outcome !== "interrupted" || declined || job !== undefined
      if (owed && !(yield* delivered(row, row.parent_id, run.endedAt))) {
        const result = yield* results.describe(row, { outcome: run.outcome, error: row.failure ?? undefined, declined })
        // A fixed ID, in case two servers start at once. Starting a server starts no run.
        const id = job?.notificationID ?? `msg_${row.id.replace(/^ses_/, "")}_${run.endedAt}`
        yield* SubagentNotice.send(sessions, SubagentNotice.recovery(row, row.parent_id), {
          ...result,
          id,
          wake: false,
        })
      }
      // A row that says "running" would run the child again. A finished one is left for the service, to wake the parent.
      if (job?.status === "running") yield* jobs.completeBackground(job.notificationID)
      yield* ledger.note(row.id, { owner: null })
    })

    yield* SessionObserver.guard(() =>
      Effect.flatMap(
        ledger.owned,
        Effect.forEach((row) => SessionObserver.guard(() => recover(row))),
      ),
    )
  }),
)
