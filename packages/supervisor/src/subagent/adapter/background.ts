export * as SubagentBackground from "./background.js"

import { Effect } from "effect"
import { Job } from "#host/job"
import { RunRegistry } from "../run/registry.js"

export interface Interface {
  /** Discards what a dead process left of the work of these sessions, and of their reports to each other. */
  readonly discardOrphans: (sessionIDs: ReadonlySet<string>) => Effect.Effect<void>
  /** The background shells and other jobs of a session that have not reported yet. */
  readonly work: (
    sessionID: string,
  ) => Effect.Effect<Array<{ id: string; type: string; title: string; running: boolean }>>
  readonly cancelWork: (id: string) => Effect.Effect<unknown>
}

/** The stored jobs that this process does not run. */
export const orphans = (jobs: Job.Interface) =>
  Effect.flatMap(jobs.pendingBackground, (rows) =>
    Effect.filter(rows, (row) => Effect.map(jobs.get(row.id), (job) => job?.notificationID !== row.notificationID)),
  )

/** Finds and ends the background jobs of a session. */
export const make = Effect.zipWith(Job.Service, RunRegistry.Service, (jobs, registry): Interface => ({
  discardOrphans: Effect.fnUntraced(function* (ids) {
    for (const { recovery, status, notificationID } of yield* orphans(jobs)) {
      const recipient = recovery.kind === "subagent" ? recovery.parentSessionID : recovery.sessionID
      const cutOff = recovery.kind === "subagent" && ids.has(recovery.childSessionID) && status === "running"
      if (cutOff || ids.has(recipient)) yield* jobs.completeBackground(notificationID)
    }
  }),
  work: (sessionID) =>
    Effect.map(
      Effect.forEach(registry.get(sessionID)?.jobs ?? [], (id) => jobs.get(id)),
      (found) =>
        found.flatMap((job) =>
          job ? [{ id: job.id, type: job.type, title: job.title ?? job.id, running: job.status === "running" }] : [],
        ),
    ),
  cancelWork: (id) => jobs.cancel(id),
}))
