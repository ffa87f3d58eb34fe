export * as SubagentRecovery from "./recovery.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect, Fiber, Layer } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Database } from "#host/database"
import { Session } from "#host/session"
import { SessionObserver } from "../../session/observer.js"
import { SubagentTasks } from "../adapter/tasks.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOwner } from "../store/owner.js"
import { PendingForks } from "../store/pending-forks.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentNotice } from "./notice.js"
import { SubagentOutbox } from "./outbox.js"
import { SubagentResults } from "./results.js"

// A server does not wait longer than this for a store that is down. The results then follow when it is back.
const PATIENCE = "10 seconds"

const gaveResult = ({ state }: SessionMessage.AssistantTool) =>
  state.status === "completed"
    ? state.metadata?.status !== "running"
    : state.status === "error" && state.error.type === "tool.execution"

/**
 * At start-up, delivers each result that a crash caught between the end of a run and the parent's inbox. It also clears
 * away the forks that a crash cut short.
 */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const sessions = yield* Session.Service
    const tasks = yield* SubagentTasks.Service
    const ledger = yield* SubagentLedger.Service
    const results = yield* SubagentResults.Service
    const outbox = yield* SubagentOutbox.Service
    const forks = yield* PendingForks.make

    const returned = Effect.fnUntraced(function* (parentID: Session.ID, toolCallID: string | undefined) {
      if (toolCallID === undefined) return false
      const callIn = (message: SessionMessage.Info) =>
        SubagentHistory.toolCalls(message).find(({ id }) => id === toolCallID)
      const [message] = yield* SubagentHistory.backTo(sessions, parentID, (found) => found.findIndex(callIn))
      const call = message && callIn(message)
      return call !== undefined && gaveResult(call)
    })

    // What cannot be read may have been an answer.
    const answered = (row: SubagentRows.Row) =>
      SubagentHistory.lastRun(sessions, row).pipe(
        Effect.map((run) => run.some((message) => message.type === "assistant" || SubagentHistory.isDamaged(message))),
        Effect.orElseSucceed(() => true),
      )

    // The crash came before the result was kept. No later run can have started, so the history gives it.
    const rebuild = Effect.fnUntraced(function* (row: SubagentRows.Row, key: number, hasJob: boolean) {
      const { recorded, ending } = SubagentRows.lastRun(row)
      if (recorded?.startedAt !== key || recorded.ending || !ending) return undefined
      // An interrupt with no job left was a cancel, which reports nothing. Nor does a wake-up that found no input.
      if (ending.reason === "cancelled" && !ending.cause && !hasJob) return undefined
      if (ending.reason === "completed" && !(yield* answered(row))) return undefined
      return yield* results.describe(row, { ending, error: row.failure }, "all")
    })

    const recover = Effect.fnUntraced(function* (row: SubagentRows.Row) {
      if (!row.parent_id || (yield* SubagentOwner.elsewhere(row.ledger.owner))) return
      const about = SubagentNotice.about(row, row.parent_id)
      const kept = Object.entries(row.ledger.undelivered ?? {})
        .map(([key, result]) => ({ ...result, key: Number(key) }))
        .toSorted((a, b) => a.key - b.key)
      const jobs = yield* tasks.stored(row.id)
      const unnamed = jobs.filter((job) => !kept.some((result) => result.id === job.noticeID))
      for (const result of kept) {
        // If the result was saved, a job that still runs belongs to the next run, and not to this result.
        const job = result.id
          ? jobs.find((each) => each.noticeID === result.id)
          : unnamed.findLast((each) => !result.notice || !each.running)
        const notice = result.notice ?? (yield* rebuild(row, result.key, job !== undefined))
        const id = result.id ?? job?.noticeID ?? SubagentNotice.id(row.id, result.key)
        // The notice does not wake the parent, because merely starting a server must not start a run.
        const owed = notice && { key: result.key, id, about, notice, wake: false }
        const toolCallID = result.notice || job ? result.toolCallID : row.ledger.runs?.[result.key]?.toolCallID
        if (owed && !(yield* returned(row.parent_id, toolCallID))) yield* outbox.send(owed)
        // A job that says "running" would run the child again.
        if (owed && job?.running) yield* tasks.discard(job)
        // A finished job is left for the service, which wakes the parent. Its result stays saved, or a later result
        // would take the job's ID.
        yield* owed && job && !job.running ? outbox.keep(owed) : outbox.forget(row.id, result.key)
      }
      if (!SubagentRows.lastRun(row).unfinished) yield* ledger.note(row.id, { owner: null })
    })

    const all = Effect.flatMap(
      SubagentRetry.persist(ledger.owned),
      Effect.forEach((row) => SessionObserver.guard(() => recover(row))),
    ).pipe(Effect.andThen(SessionObserver.guard(() => forks.sweep)))
    yield* Effect.timeoutOption(Fiber.join(yield* Effect.forkScoped(all, { startImmediately: true })), PATIENCE)
  }),
)

export const node = makeGlobalNode({
  name: "subagent-recovery",
  layer,
  deps: [
    Database.node,
    Session.node,
    SubagentLedger.node,
    SubagentOutbox.node,
    SubagentResults.node,
    SubagentTasks.node,
  ],
})
