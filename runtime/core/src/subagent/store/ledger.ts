export * as SubagentLedger from "./ledger.js"

import { Context, Effect, Layer } from "effect"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import { Job } from "#host/job"
import type { Session } from "#host/session"
import { SessionEvent } from "#host/session-event"
import { SessionStore } from "#host/session-store"
import { SessionObserver } from "../../session/observer.js"
import { SubagentActivity } from "../activity.js"
import { JobWatch } from "../job-watch.js"
import { SubagentOwner } from "./owner.js"
import { SubagentRows } from "./rows.js"
import { SubagentStorage } from "./storage.js"

const KEPT_RUNS = 100

export interface Interface extends ReturnType<typeof SubagentRows.make> {
  readonly note: (
    sessionID: string,
    fields: Pick<SubagentRows.Ledger, "background" | "launch" | "agentName"> & {
      readonly owner?: null
      readonly undelivered?: Readonly<Record<string, SubagentRows.Undelivered | null>>
    },
  ) => Effect.Effect<void>
  /** Ends a run that a dead process left claimed, as interrupted. */
  readonly release: (sessionID: Session.ID) => Effect.Effect<unknown>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentLedger") {}

/** Records what must outlive this process: who runs a child, how it was launched, and how its runs ended. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const jobs = yield* Job.Service
    const store = yield* SessionStore.Service
    const watch = yield* JobWatch.Service
    const activity = yield* SubagentActivity.Service
    const database = yield* Database.Service
    const sql = database.db.$client
    const storage = SubagentStorage.make(sql)
    const rows = SubagentRows.make(sql)
    const owner = yield* SubagentOwner.self
    const write = (sessionID: string, fields: object) => storage.merge(SubagentRows.ledgerKey(sessionID), fields)

    // The job row of a run that a crash cut off would start the child once more when the service next starts.
    const retireOrphanedJobs = Effect.fnUntraced(function* (sessionID: string) {
      const live = yield* jobs.get(sessionID)
      for (const job of yield* jobs.pendingBackground)
        if (job.id === sessionID && job.status === "running" && job.notificationID !== live?.notificationID)
          yield* jobs.completeBackground(job.notificationID)
    })

    activity.on(
      "started",
      Effect.fnUntraced(function* (entry) {
        const row = yield* rows.get(entry.id)
        const startedAt = entry.run?.startedAt
        if (!row || startedAt === undefined) return
        const earlier = SubagentRows.runs(row)
        const { launch } = row.ledger
        const launched = launch && launch.at >= Math.max(row.time_idle ?? 0, earlier.at(-1)?.startedAt ?? 0)
        const expired = earlier.slice(0, 1 - KEPT_RUNS).map((run) => [run.startedAt, null])
        yield* write(entry.id, {
          owner: { ticks: null, ...owner },
          undelivered: { [startedAt]: {} },
          runs: { ...Object.fromEntries(expired), [startedAt]: launched ? { toolCallID: launch.toolCallID } : {} },
        })
        const declined = earlier.at(-1)?.declinedAt !== undefined
        const cutOff =
          (row.time_suspended ?? startedAt) < startedAt || (earlier.at(-1)?.startedAt ?? 0) > (row.time_idle ?? 0)
        if (cutOff || row.time_idle !== null) entry.before ??= cutOff && !declined ? "claimed" : "idle"
        if (cutOff) yield* retireOrphanedJobs(entry.id)
      }),
    )

    activity.on("ended", (entry) => {
      const { ending } = entry
      if (ending?.startedAt === undefined) return Effect.sync(() => (entry.before ??= "claimed"))
      if (!ending.declined && ending.failedTools.length === 0) return Effect.void
      const run = { declinedAt: ending.declined ? ending.at : undefined, failedTools: ending.failedTools }
      return write(entry.id, { runs: { [ending.startedAt]: run } })
    })

    activity.on("settled", (entry) => (entry.deleted ? Effect.void : write(entry.id, { owner: null })))

    watch.listen((job, change) =>
      job.type === "subagent" && change === "backgrounded" ? write(job.sessionID, { background: true }) : Effect.void,
    )

    yield* SessionObserver.on(bus, "session.deleted", (event) => storage.clear(`${event.data.sessionID}/`))
    yield* SessionObserver.guard(() => storage.sweep)

    const release: Interface["release"] = (sessionID) =>
      bus.publish(
        SessionEvent.Execution.Interrupted,
        { sessionID, reason: "user" },
        { commit: () => store.release(sessionID) },
      )

    return Service.of({ ...rows, note: write, release })
  }),
)
