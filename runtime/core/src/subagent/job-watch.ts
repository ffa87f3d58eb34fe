export * as JobWatch from "./job-watch.js"

import { Context, Effect, FiberMap, Layer } from "effect"
import { Job } from "#host/job"
import type { Session } from "#host/session"
import { SessionObserver } from "../session/observer.js"

// Whoever reports a job's end can be gone, for instance after a plugin reload.
const UNREPORTED = "10 seconds"

/** A background job whose end has not been reported yet. */
export interface Pending {
  readonly id: string
  readonly notificationID: string
  readonly type: string
  /** The child of a subagent job; the owner of any other. */
  readonly sessionID: string
  muted: boolean
}

/** A tool call is blocked on this job, and will return its result. */
export const blocks = (job: Job.Info | undefined): boolean =>
  job?.status === "running" && job.notificationID === undefined

type Listener = (job: Pending, change: "backgrounded" | "reported") => Effect.Effect<void>

export interface Interface {
  readonly listen: (listener: Listener) => void
  /** If this background job is cancelled, nobody is told and nobody is woken. */
  readonly mute: (id: string) => void
}

export class Service extends Context.Service<Service, Interface>()("@opencode/JobWatch") {}

/** Wraps the job service, to follow each background job until its end has been reported. */
export const layer = Layer.effectContext(
  Effect.gen(function* () {
    const jobs = yield* Job.Service
    const timeouts = yield* FiberMap.make<string>()
    const pending = new Map<string, Pending>()
    const listeners: Listener[] = []
    const tell: Listener = (job, change) =>
      Effect.forEach(listeners, (listener) => SessionObserver.guard(() => listener(job, change)), { discard: true })

    const forget = (notificationID: string) =>
      Effect.suspend(() => {
        const job = pending.get(notificationID)
        pending.delete(notificationID)
        return job ? tell(job, "reported") : Effect.void
      })

    const track = Effect.fnUntraced(function* (info: Job.Info | undefined) {
      const sessionID = info?.type === "subagent" ? info.id : info?.metadata?.sessionID
      if (!info?.notificationID || typeof sessionID !== "string" || pending.has(info.notificationID)) return
      const job = { id: info.id, notificationID: info.notificationID, type: info.type, sessionID, muted: false }
      pending.set(job.notificationID, job)
      yield* FiberMap.run(
        timeouts,
        job.notificationID,
        jobs.wait({ id: job.id }).pipe(Effect.andThen(Effect.delay(forget(job.notificationID), UNREPORTED))),
      )
      yield* tell(job, "backgrounded")
    }, Effect.uninterruptible)

    const completeBackground: Job.Interface["completeBackground"] = (notificationID) =>
      jobs
        .completeBackground(notificationID)
        .pipe(Effect.andThen(FiberMap.remove(timeouts, notificationID)), Effect.andThen(forget(notificationID)))

    const mute: Interface["mute"] = (id) => {
      for (const job of pending.values()) if (job.id === id) job.muted = true
    }

    const watched: Job.Interface = {
      ...jobs,
      completeBackground,
      background: (id) => Effect.tap(jobs.background(id), track),
      backgroundAll: (input) => Effect.tap(jobs.backgroundAll(input), (moved) => Effect.forEach(moved, track)),
      // Every reporter waits here, and says nothing about a job that it cannot find.
      wait: Effect.fnUntraced(function* (input) {
        const result = yield* jobs.wait(input)
        const notificationID = result.info?.status === "cancelled" ? result.info.notificationID : undefined
        if (!notificationID || !pending.get(notificationID)?.muted) return result
        yield* completeBackground(notificationID)
        return { timedOut: false }
      }),
      // The session is being deleted. A report would wake it.
      cancelSession: Effect.fnUntraced(function* (sessionID: Session.ID) {
        for (const recovery of yield* jobs.runningBackground)
          if (recovery.kind === "subagent" && recovery.parentSessionID === sessionID) mute(recovery.childSessionID)
        for (const job of pending.values()) if (job.type !== "subagent" && job.sessionID === sessionID) job.muted = true
        return yield* jobs.cancelSession(sessionID)
      }),
    }

    return Context.make(Job.Service, watched).pipe(
      Context.add(Service, { mute, listen: (listener) => void listeners.push(listener) }),
    )
  }),
)
