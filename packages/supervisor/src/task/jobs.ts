export * as SubagentJobs from "./jobs.js"

import { Context, Effect, FiberSet, Layer } from "effect"
import type { Job } from "#api/powers"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { Task } from "./task.js"
import { SubagentTasks } from "./tasks.js"

// Whoever reports a job's end can be gone, after a plugin reload, or can have failed on the store.
const UNREPORTED = "10 seconds"
// A report wakes its session a moment after it has arrived, unless an undo is staged there.
const WAKES_WITHIN = "1 second"

const make = Effect.gen(function* () {
  const host = yield* Host.Service
  const observer = yield* SessionObserver.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const tasks = yield* SubagentTasks.Service
  const run = yield* FiberSet.makeRuntime()
  const fork = (work: Effect.Effect<unknown>) => void run(SessionObserver.guard(() => work))
  /** The jobs whose report is still to come, by its ID. `muted`: the report of its cancellation would only be noise. */
  const pending = new Map<string, Job & { muted?: boolean }>()

  const setJobs = (sessionID: string, change: (jobs: readonly Job[]) => readonly Job[]) =>
    ({ type: "changed", session: { jobs: change(registry.get(sessionID)?.jobs ?? []) } }) as const

  const forget = ({ sessionID, id }: Job) =>
    void registry.feed(
      sessionID,
      setJobs(sessionID, (jobs) => jobs.filter((job) => job.id !== id)),
    )

  /** opencode keeps the job of a subagent, and resumes it after a restart. The task's owner gives the result. */
  const takeOver = Effect.fnUntraced(function* (job: Job) {
    const about = {
      parentID: job.sessionID,
      childID: job.id as Job["sessionID"],
      agent: job.agent ?? "",
      description: job.title,
    }
    const child = registry.get(job.id)
    // A command or a restart has launched it, unless the run is over already.
    if (job.running && !Task.isLaunched(Task.open(child)) && (child?.run || !child?.tasks.length))
      yield* tasks.launch({ about, background: true })
    tasks.background(job.id, { noticeID: job.noticeID })
    // opencode leaves a job running for ever if it cannot store its end, and would run the child again after a restart.
    const done = registry.until(() => !registry.get(job.id)?.tasks.length, job.id)
    const discard = SubagentRetry.persist(Effect.andThen(host.job.cancel(job), host.job.discard(job)))
    fork(
      Effect.andThen(
        done,
        Effect.suspend(() => (pending.has(job.noticeID) ? discard : Effect.void)),
      ),
    )
  })

  yield* host.hook("job.background", (job) =>
    SessionObserver.guard(() => {
      if (pending.has(job.noticeID)) return Effect.void
      pending.set(job.noticeID, job)
      if (job.type === "subagent") return takeOver(job)
      // The session is made live first, so that the list is changed in one go.
      return Effect.map(registry.open(job.sessionID, { type: "woken" }), () => {
        registry.feed(
          job.sessionID,
          setJobs(job.sessionID, (jobs) => [...jobs, job]),
        )
        registry.feed(job.sessionID, { type: "idle" })
      })
    }),
  )

  /** opencode deletes a job with its report. Until the ledger has a run or a result, a restart would find nothing else. */
  const recorded = ({ id, noticeID }: Job) => {
    const runless = ({ route, phase }: Task.Info) =>
      route.type === "notice" &&
      route.noticeID === noticeID &&
      (phase.type === "starting" || ("result" in phase && !phase.result.run))
    return Effect.andThen(
      registry.until(() => !registry.get(id)?.tasks.some(runless), id),
      ledger.stored(id),
    )
  }

  yield* host.hook(
    "synthetic",
    Effect.fnUntraced(function* (message) {
      const job = message.id && pending.get(message.id)
      if (!job) return
      pending.delete(job.noticeID)
      message.drop = job.type === "subagent" || (job.muted === true && message.metadata?.state === "cancelled")
      if (job.type === "subagent")
        return yield* host.lacks("notices") ? Effect.void : SessionObserver.guard(() => recorded(job))
      if (!RunState.wakeable(registry.get(job.sessionID))) message.resume = false
      if (message.drop || message.resume === false) return forget(job)
      // Until the session runs, its tree would look idle.
      const woken = registry.until(() => RunState.executes(registry.get(job.sessionID)), job.sessionID)
      fork(Effect.map(Effect.timeoutOption(woken, WAKES_WITHIN), () => forget(job)))
    }),
  )

  yield* host.hook("remove", ({ sessionID }) =>
    Effect.sync(() => pending.forEach((job) => (job.muted ||= job.sessionID === sessionID))),
  )

  yield* observer.each({
    "shell.exited": ({ data }) => {
      const job = [...pending.values()].find(({ id }) => id === data.id)
      if (job)
        fork(
          Effect.delay(
            Effect.sync(() => pending.delete(job.noticeID) && forget(job)),
            UNREPORTED,
          ),
        )
    },
  })

  return {
    /** Ends a background job of a session that is being stopped, so that its report does not wake that. */
    cancel: Effect.fnUntraced(function* (job: Job) {
      Object.assign(pending.get(job.noticeID) ?? {}, { muted: true })
      yield* host.job.cancel(job)
      forget(job)
    }),

    /** Discards what a dead process left of the work of these sessions, and of their reports to each other. */
    discardStored: Effect.fnUntraced(function* (ids: ReadonlySet<string>) {
      for (const job of yield* host.job.stored)
        if (ids.has(job.sessionID) || (job.running && ids.has(job.id))) yield* host.job.discard(job)
    }),
  }
})

/** Follows opencode's own background jobs: shells, images, and those that it makes for subagents. */
export class Service extends Context.Service<Service>()("@opencode/Supervisor/Jobs", { make }) {}

export const layer = Layer.effect(Service, make)
