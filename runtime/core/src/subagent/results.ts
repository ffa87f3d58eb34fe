export * as SubagentResults from "./results.js"

import { Context, Deferred, Effect, Exit, FiberSet, Layer } from "effect"
import { Job } from "#host/job"
import { Session } from "#host/session"
import { SessionExecution } from "#host/session-execution"
import type { SubagentJob } from "#host/subagent-job"
import { SessionObserver } from "../session/observer.js"
import { SubagentActivity } from "./activity.js"
import { SubagentDraft } from "./store/draft.js"
import { SubagentHistory } from "./read/history.js"
import { SubagentLedger } from "./store/ledger.js"
import { SubagentLive } from "./live.js"
import { SubagentNotice } from "./delivery/notice.js"
import { SubagentOutcome } from "./delivery/outcome.js"
import type { SubagentRows } from "./store/rows.js"
import { SubagentText } from "./text.js"
import { SubagentUndelivered } from "./undelivered.js"

const CANCELLED: SubagentNotice.Notice = { state: "cancelled", text: "Subagent cancelled" }

/** One run of a child, or the next one when a job is waiting for it to start. */
interface Run {
  readonly result: Deferred.Deferred<SubagentNotice.Notice>
  startedAt?: number
  /** Whether to move it into a job has been decided. */
  considered: boolean
  /** The job that carries its result. Without one, the result goes straight to the parent's inbox. */
  job?: Deferred.Deferred<Job.Info>
}

export interface Interface {
  /** Starts a job for the child's current or next run, or joins the job that this run has. */
  readonly start: (
    recovery: SubagentNotice.Recovery,
    /** A restart passes the stored ID of the job's notice, and then delivers that notice itself. */
    notificationID?: string,
  ) => Effect.Effect<Job.Info>
  readonly background: (recovery: SubagentNotice.Recovery) => Effect.Effect<void>
  /** A call that was to block found its child in the background, so the parent now waits to be woken. */
  readonly notify: (recovery: SubagentNotice.Recovery) => Effect.Effect<void>
  /** The result of the child's last run. */
  readonly describe: (
    row: SubagentRows.Row,
    ending: SubagentOutcome.Facts["ending"],
  ) => Effect.Effect<SubagentNotice.Notice>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentResults") {}

/**
 * Gives each run of a child exactly one result. A job belongs to one run, not to the child, so a follow-up that lands
 * as a run ends cannot join a job that is about to finish and go unreported.
 */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const sessions = yield* Session.Service
    const execution = yield* SessionExecution.Service
    const jobs = yield* Job.Service
    const activity = yield* SubagentActivity.Service
    const ledger = yield* SubagentLedger.Service
    const drafts = yield* SubagentDraft.Service
    const undelivered = yield* SubagentUndelivered.make
    const fork = yield* FiberSet.makeRuntime()
    const runs = new Map<string, Run>()

    const current = (sessionID: string) => {
      const run = runs.get(sessionID) ?? { result: Deferred.makeUnsafe(), considered: false }
      runs.set(sessionID, run)
      return run
    }
    const supervises = (sessionID: string | null) => activity.get(sessionID ?? "")?.supervises === true

    const backgroundWork = Effect.fnUntraced(function* (entry: SubagentLive.Entry | undefined) {
      if (!entry) return []
      const shells = yield* Effect.forEach([...entry.jobs], (id) => jobs.get(id))
      const children = [...entry.children].filter(SubagentLive.busy)
      return [
        ...shells.flatMap((job) => (job ? [`${job.type} ${SubagentText.quote(job.title ?? job.id, 200)}`] : [])),
        ...children.map((child) => `subagent ${child.id}`),
      ]
    })

    const describe: Interface["describe"] = Effect.fnUntraced(function* (row, ending) {
      const load = Effect.map(SubagentHistory.lastRun(sessions, row), (messages) => ({ messages }))
      const read = yield* Effect.exit(drafts.attach(row.id, load))
      if (Exit.isFailure(read)) yield* Effect.logError("could not read a subagent's run", read.cause)
      return SubagentOutcome.describe({
        messages: Exit.isSuccess(read) ? read.value.drafted : undefined,
        ending,
        background: yield* backgroundWork(activity.get(row.id)),
        supervises: supervises(row.parent_id),
      })
    })

    const wakes = (recovery: SubagentNotice.Recovery) => !activity.get(recovery.parentSessionID)?.stopping

    const deliver = Effect.fnUntraced(function* (recovery: SubagentNotice.Recovery, info: Job.Info, run?: Run) {
      if (!info.notificationID || info.status === "running") return
      const known = run && Deferred.isDoneUnsafe(run.result) ? yield* Deferred.await(run.result) : undefined
      const cancelled = SubagentOutcome.cancelled(supervises(recovery.parentSessionID))
      const notice = known ?? { state: info.status, text: info.output ?? info.error ?? cancelled }
      yield* SubagentNotice.send(sessions, recovery, { ...notice, id: info.notificationID, wake: wakes(recovery) })
      yield* jobs.completeBackground(info.notificationID)
    })

    const collect = Effect.fnUntraced(
      function* (sessionID: Session.ID, run: Run) {
        const resumed = run.startedAt ? Exit.void : yield* Effect.exit(sessions.resume(sessionID))
        // It may have joined a run that was over, with the next one about to start.
        if (!run.startedAt) yield* Effect.raceFirst(execution.awaitIdle(sessionID), Deferred.await(run.result))
        if (!run.startedAt) return yield* Effect.andThen(resumed, Effect.interrupt)
        const result = yield* Deferred.await(run.result)
        if (result.state === "completed") return result.text
        return yield* result.state === "error" ? Effect.fail(new Error(result.text)) : Effect.interrupt
      },
      (collected, sessionID, run) =>
        Effect.ensuring(
          collected,
          Effect.sync(() => !run.startedAt && runs.get(sessionID) === run && runs.delete(sessionID)),
        ),
    )

    const open = Effect.fnUntraced(function* (
      run: Run & { job: Deferred.Deferred<Job.Info> },
      recovery: SubagentNotice.Recovery,
      notificationID?: string,
    ) {
      const id = recovery.childSessionID
      // The job of the run before has its result, and is about to finish.
      while ((yield* jobs.get(id))?.status === "running") yield* jobs.wait({ id })
      const info = yield* jobs.start({
        id,
        type: "subagent",
        title: recovery.description,
        metadata: {},
        recovery,
        notificationID,
        run: collect(id, run),
      })
      const report = Effect.flatMap(jobs.wait({ id }), (ended) =>
        ended.info ? deliver(recovery, ended.info, run) : Effect.void,
      )
      if (!notificationID) fork(SessionObserver.guard(() => report))
      yield* Deferred.succeed(run.job, info)
      return info
    }, Effect.uninterruptible)

    const withJob = (run: Run) => Object.assign(run, { job: Deferred.makeUnsafe<Job.Info>() })

    const background: Interface["background"] = Effect.fnUntraced(function* (recovery) {
      const info = yield* jobs.background(recovery.childSessionID)
      if (!info?.notificationID || info.status === "running") return
      // It ended before it got here, when its watcher still took it for a foreground job.
      yield* undelivered.identify(recovery.childSessionID, info.notificationID)
      yield* deliver(recovery, info)
    })

    activity.on("started", (entry) => Effect.sync(() => (current(entry.id).startedAt = entry.run?.startedAt)))

    // A run that was started from outside becomes a background job if it is to wake the parent, so that a restart
    // recovers it. This waits for a model request, because a wake-up that finds no input is no work to report.
    activity.on(
      "requested",
      Effect.fnUntraced(function* (entry) {
        const run = runs.get(entry.id)
        if (!run || run.considered) return
        run.considered = true
        const row = run.job ? undefined : yield* ledger.get(entry.id)
        if (run.job || !row?.parent_id || !row.ledger.background) return
        const recovery = SubagentNotice.recovery(row, row.parent_id)
        yield* Effect.uninterruptible(Effect.andThen(open(withJob(run), recovery), background(recovery)))
      }),
    )

    activity.on(
      "ended",
      Effect.fnUntraced(function* (entry) {
        const run = runs.get(entry.id)
        const { ending } = entry
        if (!run?.startedAt || !ending) return
        runs.delete(entry.id)
        const silent = ending.outcome === "interrupted" && entry.stopping > 0
        const empty = ending.outcome === "succeeded" && !run.considered
        const reports = ending.outcome !== undefined && !silent && !empty
        const row = yield* ledger.get(entry.id)
        const result = row && (reports || run.job) ? yield* describe(row, ending) : CANCELLED
        const notice = row && reports ? result : undefined
        const job = run.job && Deferred.isDoneUnsafe(run.job) ? yield* jobs.get(entry.id) : undefined
        const id = run.job ? job?.notificationID : SubagentUndelivered.noticeID(entry.id, ending.at)
        const toolCallID = id ? undefined : row?.ledger.launch?.toolCallID
        if (row) yield* undelivered.keep(entry, run.startedAt, notice && { notice, id, toolCallID })
        // After the event that ends the run has gone out.
        if (run.job) fork(Effect.andThen(Effect.yieldNow, Deferred.succeed(run.result, result)))
        if (!row?.parent_id || !notice) return
        if (!run.job) {
          const recovery = SubagentNotice.recovery(row, row.parent_id)
          const wake = row.ledger.background === true && wakes(recovery)
          const send = SubagentNotice.send(sessions, recovery, { ...notice, id, wake })
          activity.owe(entry, Effect.andThen(Effect.yieldNow, send))
        }
        undelivered.release(entry, run.startedAt, toolCallID)
      }),
    )

    return Service.of({
      describe,
      background,
      notify: (recovery) => SessionObserver.guard(() => ledger.note(recovery.childSessionID, { background: true })),
      start: (recovery, notificationID) =>
        Effect.suspend(() => {
          const run = current(recovery.childSessionID)
          if (run.job) return Deferred.await(run.job)
          const named = SessionObserver.guard(() => ledger.note(recovery.childSessionID, { agentName: recovery.agent }))
          return Effect.tap(open(withJob(run), recovery, notificationID), named)
        }).pipe(Effect.uninterruptible),
    })
  }),
)

/** The jobs of the `subagent` tool and of commands. Each is watched from its start. */
export const subagentJobs = Effect.map(Service, (results): SubagentJob.Interface => ({
  start: (recovery) => results.start(recovery),
  background: results.background,
  notify: results.notify,
}))
