export * as SubagentRestart from "./restart.js"

import { Context, Effect, Layer } from "effect"
import { Job } from "#host/job"
import { SessionStore } from "#host/session-store"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOwner } from "../store/owner.js"
import { SubagentTasks } from "./tasks.js"

/** The jobs and the store as the start of the background service is to see them, when it resumes unfinished work. */
export const layer = Layer.effectContext(
  Effect.gen(function* () {
    const jobs = yield* Job.Service
    const store = yield* SessionStore.Service
    const ledger = yield* SubagentLedger.Service
    const tasks = yield* SubagentTasks.Service

    // What another server on this store is still running is not ours to resume or release.
    const runElsewhere = ledger.owned.pipe(
      Effect.flatMap((rows) => Effect.filter(rows, (row) => SubagentOwner.elsewhere(row.ledger.owner))),
      Effect.map((rows) => rows.map((row) => row.id)),
    )

    const restartJobs = Job.Service.of({
      ...jobs,
      pendingBackground: Effect.zipWith(jobs.pendingBackground, runElsewhere, (rows, elsewhere) =>
        rows.filter(
          ({ recovery }) =>
            !elsewhere.includes(recovery.kind === "subagent" ? recovery.childSessionID : recovery.sessionID),
        ),
      ),
      start: Effect.fnUntraced(function* (input) {
        const { recovery } = input
        if (recovery?.kind !== "subagent") return yield* jobs.start(input)
        return yield* tasks.start(SubagentTasks.aboutOf(recovery), input.notificationID)
      }),
      // The restart waits here to report a child that it resumed. The outbox does that, so it finds no job.
      wait: () => Effect.succeed({ timedOut: false }),
    })

    return Context.make(Job.Service, restartJobs).pipe(
      Context.add(SessionStore.Service, {
        ...store,
        releaseChildClaims: (except) =>
          Effect.flatMap(runElsewhere, (elsewhere) => store.releaseChildClaims([...except, ...elsewhere])),
      }),
    )
  }),
)
