export * as SubagentResume from "./resume.js"

import type { Session } from "@opencode/schema/session"
import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect } from "effect"
import type { Job } from "#api/powers"
import { SubagentNotice } from "../delivery/notice.js"
import { SubagentOutbox } from "../delivery/outbox.js"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentTasks } from "./tasks.js"

/** As opencode does, a child is given up on when it has been cut off this often in a row. */
const MOST_RESUMES = 10

const GO_ON = {
  text: "Your server was restarted, which cut your work short. Go on from there, and do not redo what is done.",
  description: "Continuing after restart",
  metadata: { notice: "restart" },
}
const EXHAUSTED = {
  type: "aborted",
  message: "Its server has died in every try at this task, so it is not resumed again.",
}

/**
 * The background service resumes the children that it has a job for when it starts. This does the same for the others
 * that were in the background, such as forks and follow-ups. It is told what recovery.ts has found.
 */
export const make = Effect.gen(function* () {
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const outbox = yield* SubagentOutbox.Service
  const tasks = yield* SubagentTasks.Service
  const elsewhere = new Set<string>()
  const cutOff: SubagentNotice.About[] = []
  const unread: SubagentOutbox.Message[] = []

  /** Another server has continued or cancelled the child since, so this job would run it once too often. */
  const isOutdated = Effect.fnUntraced(function* (job: Job) {
    const row = job.type === "subagent" && job.running ? yield* ledger.get(job.id) : undefined
    const { recorded } = row ? SubagentRows.lastRun(row) : {}
    if (!row || !recorded) return false
    if (!recorded.ending) return (row.ledger.undelivered?.[recorded.startedAt]?.id ?? job.noticeID) !== job.noticeID
    return !(yield* host.session.inbox(row.id)).some((item) => item.type === "user")
  })

  yield* host.hook("resume.before", ({ skip }) =>
    SessionObserver.guard(
      Effect.fnUntraced(function* () {
        for (const id of elsewhere) skip.add(id)
        for (const job of yield* host.job.stored)
          if (!skip.has(job.id) && (yield* isOutdated(job))) yield* host.job.discard(job)
      }),
    ),
  )

  const resume = Effect.fnUntraced(function* (about: SubagentNotice.About) {
    const row = yield* ledger.get(about.childID)
    if (!row || !(row.ledger.starting || SubagentRows.lastRun(row).unfinished)) return
    if (registry.get(row.id)?.tasks.length) return
    const runs = SubagentRows.runs(row)
    yield* tasks.launch({ about, background: true })
    if (runs.length - 1 - runs.findLastIndex((run) => run.ending) > MOST_RESUMES)
      return yield* host.session.close(row.id, EXHAUSTED)
    // opencode stores the start of a run before we do, and another crash may come in between.
    yield* ledger.save(row.id, { starting: true })
    yield* host.session.synthetic({ ...GO_ON, sessionID: row.id })
  })

  /** If the parent has taken it already, a wake-up would start an empty run, which the service's own would only join. */
  const wake = Effect.fnUntraced(function* (message: SubagentOutbox.Message) {
    const taken = { sessionID: message.about.parentID, messageID: message.id as SessionMessage.ID }
    if (!(yield* host.session.message(taken))) yield* outbox.send({ ...message, wake: true })
  })

  yield* host.hook("resume.after", () =>
    Effect.forEach(
      [...cutOff.splice(0).map(resume), ...unread.splice(0).map(wake)],
      (work: Effect.Effect<unknown, unknown>) => SessionObserver.guard(() => work),
      { discard: true },
    ),
  )

  return {
    /** What another server on this store is still running is not this one's to resume or release. */
    elsewhere: (row: SubagentRows.Row): void => void elsewhere.add(row.id),
    cutOff: (row: SubagentRows.Row, parentID: Session.ID): void =>
      void (row.ledger.background && cutOff.push(SubagentNotice.about(row, parentID))),
    /** A result that should have woken its parent. */
    unread: (message: SubagentOutbox.Message): void => void unread.push(message),
  }
})
