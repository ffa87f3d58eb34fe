export * as SubagentTasks from "./tasks.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Context, Deferred, Effect, FiberSet, Layer } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Job } from "#host/job"
import type { Session } from "#host/session"
import type { SubagentJob } from "#host/subagent-job"
import type { SubagentNotice } from "../delivery/notice.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentBackground } from "./background.js"
import { SubagentExecutions } from "./executions.js"
import { SubagentJobs } from "./jobs.js"

/** The job of one task. opencode blocks a foreground call on it, and keeps a row of it to resume it after a restart. */
interface Handle {
  readonly id: number
  readonly about: SubagentNotice.About
  readonly opened: Deferred.Deferred<Job.Info>
  readonly result: Deferred.Deferred<SubagentNotice.Notice>
  /** The job is over, so the child's next task can have one. */
  readonly closed: Deferred.Deferred<void>
  notificationID?: SessionMessage.ID
}

/** A background job as the store has it. */
export interface Stored {
  readonly noticeID: SessionMessage.ID
  readonly running: boolean
}

export interface Interface extends SubagentBackground.Interface {
  /** Gives the child's current or next run a task, or joins the task that it has. A restart passes the stored ID. */
  readonly start: (about: SubagentNotice.About, noticeID?: SessionMessage.ID) => Effect.Effect<Job.Info>
  /** Sends the result as a notice, and frees a call that is blocked on it. */
  readonly background: (childID: Session.ID) => Effect.Effect<void>
  /** Waits for the result as a foreground call does. Undefined if the task went to the background first. */
  readonly block: (about: SubagentNotice.About) => Effect.Effect<SubagentNotice.Notice | undefined>
  /** The result that a foreground call of this child is returning. */
  readonly returning: (childID: string) => Effect.Effect<SubagentNotice.Notice | undefined>
  /** Who launched a task, and the ID of its notice if it is in the background. */
  readonly describe: (
    task: RunState.Task,
  ) => Effect.Effect<{ about: SubagentNotice.About; noticeID?: string } | undefined>
  /** Ends the task's job with its result, which returns a blocked call. */
  readonly finish: (task: RunState.Task, notice: SubagentNotice.Notice) => Effect.Effect<void>
  /** Forgets a task once the parent has its result. */
  readonly retire: (task: RunState.Task) => Effect.Effect<void>
  /** The stored jobs of a child that no task of this process has. A service would run or report them when it starts. */
  readonly stored: (childID: string) => Effect.Effect<Stored[]>
  readonly discard: (job: Stored) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentTasks") {}

/** Gives each task one of opencode's jobs. A job only carries a result: the machine decides what that is, and when. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const jobs = yield* Job.Service
    const registry = yield* RunRegistry.Service
    const executions = yield* SubagentExecutions.Service
    const others = yield* SubagentBackground.make
    const fork = yield* FiberSet.makeRuntime()
    const handles = new Map<number, Handle>()
    const serial = { last: 0 }

    const of = (childID: string) => [...handles.values()].filter((handle) => handle.about.childID === childID)

    const carry = (handle: Handle) =>
      Effect.flatMap(Deferred.await(handle.result), ({ state, text }) => {
        if (state === "completed") return Effect.succeed(text)
        return state === "error" ? Effect.fail(new Error(text)) : Effect.interrupt
      })

    const openJob = ({ parentID, childID, agent, description }: SubagentNotice.About, job: Partial<Job.StartInput>) =>
      jobs.start({
        id: childID,
        type: "subagent",
        title: description,
        recovery: { kind: "subagent", parentSessionID: parentID, childSessionID: childID, agent, description },
        run: Effect.interrupt,
        ...job,
      })

    const start: Interface["start"] = Effect.fnUntraced(function* (about, notificationID) {
      const handle: Handle = {
        id: ++serial.last,
        about,
        opened: Deferred.makeUnsafe(),
        result: Deferred.makeUnsafe(),
        closed: Deferred.makeUnsafe(),
      }
      const earlier = of(about.childID)
      handles.set(handle.id, handle)
      const info = yield* SubagentRetry.persist(registry.open(about.childID, { type: "launched", taskID: handle.id }))
      if (info?.task) executions.run(info)
      if (info?.task?.id !== handle.id) {
        handles.delete(handle.id)
        yield* Deferred.succeed(handle.closed, undefined)
        const joined = info?.task && handles.get(info.task.id)
        return yield* joined ? Deferred.await(joined.opened) : openJob(about, {})
      }
      // opencode names a job after its child, so the one before has to be over.
      for (const { closed } of earlier) yield* Deferred.await(closed)
      const job = yield* openJob(about, { metadata: { task: true }, notificationID, run: carry(handle) })
      yield* Deferred.succeed(handle.opened, job)
      return job
    }, Effect.uninterruptible)

    const learnID = Effect.fnUntraced(function* (handle: Handle) {
      if (Deferred.isDoneUnsafe(handle.opened) && !Deferred.isDoneUnsafe(handle.closed))
        handle.notificationID ??= (yield* jobs.get(handle.about.childID))?.notificationID
    })

    const background: Interface["background"] = Effect.fnUntraced(function* (childID) {
      const handle = of(childID).at(-1)
      registry.feed(childID, { type: "routed", route: "notice" })
      if (!handle) return
      const persist = Effect.suspend(() =>
        Deferred.isDoneUnsafe(handle.result) ? Effect.void : jobs.background(childID),
      )
      yield* Deferred.await(handle.opened)
      yield* Effect.catchCause(persist, () => Effect.sync(() => void fork(SubagentRetry.persist(persist))))
    })

    // opencode leaves a job running for ever if it cannot store its end.
    const close = Effect.fnUntraced(function* (handle: Handle) {
      const id = handle.about.childID
      if ((yield* jobs.wait({ id, timeout: 1000 })).timedOut)
        yield* SubagentRetry.persist(Effect.provideService(jobs.cancel(id), SubagentJobs.Force, true))
      yield* learnID(handle)
      yield* Deferred.succeed(handle.closed, undefined)
    })

    const withHandle = <A>(task: RunState.Task, use: (handle: Handle) => Effect.Effect<A>) =>
      Effect.suspend(() => {
        const handle = handles.get(task.id)
        return handle ? use(handle) : Effect.undefined
      })

    return Service.of({
      ...others,
      start,
      background,
      block: Effect.fnUntraced(function* ({ childID, parentID }) {
        const handle = of(childID).at(-1)
        const blocked = yield* jobs.block({ id: childID, sessionID: parentID })
        if (blocked?.type === "backgrounded") return undefined
        return handle
          ? yield* Deferred.await(handle.result)
          : { state: "cancelled" as const, text: "Subagent cancelled" }
      }),
      returning: (childID) => {
        const handle = of(childID).findLast((each) => Deferred.isDoneUnsafe(each.result))
        return handle ? Deferred.await(handle.result) : Effect.undefined
      },
      describe: (task) =>
        withHandle(task, (handle) =>
          Effect.map(learnID(handle), () => ({ about: handle.about, noticeID: handle.notificationID })),
        ),
      finish: (task, notice) =>
        withHandle(task, (handle) =>
          Effect.sync(() => {
            Deferred.doneUnsafe(handle.result, Effect.succeed(notice))
            fork(Effect.andThen(Deferred.await(handle.opened), close(handle)))
          }),
        ),
      retire: (task) =>
        withHandle(
          task,
          Effect.fnUntraced(function* (handle) {
            yield* Deferred.await(handle.closed)
            if (handle.notificationID) yield* SubagentRetry.persist(jobs.completeBackground(handle.notificationID))
            handles.delete(handle.id)
          }),
        ),
      stored: (childID) =>
        Effect.map(SubagentBackground.orphans(jobs), (rows) =>
          rows
            .filter(
              (row) => row.id === childID && !of(childID).some((each) => each.notificationID === row.notificationID),
            )
            .map((row) => ({ noticeID: row.notificationID, running: row.status === "running" })),
        ),
      discard: (job) => jobs.completeBackground(job.noticeID),
    })
  }),
)

export const node = makeGlobalNode({
  service: Service,
  layer,
  deps: [Job.node, RunRegistry.node, SubagentExecutions.node],
})

export const aboutOf = (recovery: Extract<Job.Recovery, { kind: "subagent" }>): SubagentNotice.About => ({
  parentID: recovery.parentSessionID,
  childID: recovery.childSessionID,
  agent: recovery.agent,
  description: recovery.description,
})

/** Takes the place of opencode's own jobs for the `subagent` tool and for commands. */
export const subagentJobs = Effect.zipWith(Service, SubagentLedger.Service, (tasks, ledger): SubagentJob.Interface => ({
  start: (recovery) => tasks.start(aboutOf(recovery)),
  background: (recovery) => tasks.background(recovery.childSessionID),
  // A call that was to block found its child in the background, so the parent now waits to be woken.
  notify: (recovery) => ledger.note(recovery.childSessionID, { background: true }),
}))
