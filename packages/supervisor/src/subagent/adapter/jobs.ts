export * as SubagentJobs from "./jobs.js"

import { Context, Effect, FiberMap, Layer } from "effect"
import { Job } from "#host/job"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"

// Whoever reports a job's end can be gone, for instance after a plugin reload.
const UNREPORTED = "10 seconds"

/** Lets a cancel through to the job of a task, which otherwise ends only with its result. */
export const Force = Context.Reference<boolean>("@opencode/SubagentJobs/Force", { defaultValue: () => false })

/** A background job whose end opencode itself is going to report. */
interface Pending {
  readonly id: string
  readonly subagent: boolean
  /** The child of a subagent job; the owner of any other. */
  readonly sessionID: string
  /** Its owner was being stopped or deleted when it was cancelled, so a report would only wake that. */
  muted: boolean
}

/** Wraps the job service, so that the registry knows which jobs go on and how each child's result is to travel. */
export const layer = Layer.effectContext(
  Effect.gen(function* () {
    const jobs = yield* Job.Service
    const registry = yield* RunRegistry.Service
    const timeouts = yield* FiberMap.make<string>()
    const pending = new Map<string, Pending>()

    const forget = (notificationID: string) =>
      Effect.sync(() => {
        const job = pending.get(notificationID)
        pending.delete(notificationID)
        if (job) registry.feed(job.sessionID, { type: "reported", job: job.subagent ? undefined : job.id })
      })

    const track = Effect.fnUntraced(function* (info: Job.Info | undefined) {
      const subagent = info?.type === "subagent"
      const sessionID = subagent ? info.id : info?.metadata?.sessionID
      if (!info?.notificationID || typeof sessionID !== "string" || pending.has(info.notificationID)) return
      if (subagent && info.metadata?.task)
        return void registry.feed(sessionID, { type: "routed", route: "notice", noticeID: info.notificationID })
      pending.set(info.notificationID, { id: info.id, subagent, sessionID, muted: false })
      yield* registry.open(sessionID, subagent ? { type: "owes" } : { type: "job-started", id: info.id })
      const overdue = Effect.andThen(jobs.wait({ id: info.id }), Effect.delay(forget(info.notificationID), UNREPORTED))
      yield* FiberMap.run(timeouts, info.notificationID, overdue)
    }, Effect.uninterruptible)

    const completeBackground: Job.Interface["completeBackground"] = (notificationID) =>
      jobs
        .completeBackground(notificationID)
        .pipe(Effect.andThen(FiberMap.remove(timeouts, notificationID)), Effect.andThen(forget(notificationID)))

    const mute = (matches: (job: Pending) => boolean) => {
      for (const job of pending.values()) job.muted ||= !job.subagent && matches(job)
    }

    // A task's job outlasts its run until the result is worded and saved. opencode's own would be over by then.
    const reporting = (recovery: Job.Recovery) => {
      const child = recovery.kind === "subagent" ? registry.get(recovery.childSessionID) : undefined
      return child?.last?.task !== undefined && child.task === undefined
    }

    return Context.make(Job.Service, {
      ...jobs,
      runningBackground: Effect.suspend(() =>
        Effect.map(jobs.runningBackground, (running) => running.filter((each) => !reporting(each))),
      ),
      completeBackground,
      // From 2.3.0 on, a shell that a new server takes over starts in the background.
      start: (input) => (input.type === "subagent" ? jobs.start(input) : Effect.tap(jobs.start(input), track)),
      background: (id) => Effect.tap(jobs.background(id), track),
      backgroundAll: (input) => Effect.tap(jobs.backgroundAll(input), (moved) => Effect.forEach(moved, track)),
      block: (input) =>
        Effect.suspend(() => {
          registry.feed(input.id, { type: "routed", route: "call" })
          return Effect.onInterrupt(jobs.block(input), () =>
            Effect.sync(() => {
              registry.feed(input.id, RunState.abandonment(registry.get(input.sessionID)))
            }),
          )
        }),
      // opencode cancels a child's job as it interrupts the child, before anybody knows what that had done.
      cancel: Effect.fnUntraced(function* (id) {
        if (registry.get(id)?.task && !(yield* Force)) return yield* jobs.get(id)
        mute((job) => job.id === id && (registry.get(job.sessionID)?.holds ?? 0) > 0)
        return yield* jobs.cancel(id)
      }),
      // Every reporter waits here, and says nothing about a job that it cannot find.
      wait: Effect.fnUntraced(function* (input) {
        const result = yield* jobs.wait(input)
        const notificationID = result.info?.status === "cancelled" ? result.info.notificationID : undefined
        if (!notificationID || !pending.get(notificationID)?.muted) return result
        yield* completeBackground(notificationID)
        return { timedOut: false }
      }),
      cancelSession: (sessionID) =>
        Effect.suspend(() => {
          registry.feed(sessionID, { type: "deleting" })
          mute((job) => job.sessionID === sessionID)
          return jobs.cancelSession(sessionID)
        }),
    })
  }),
)
