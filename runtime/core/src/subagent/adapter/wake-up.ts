export * as SubagentWakeUp from "./wake-up.js"

import { Effect, Layer } from "effect"
import { SessionExecution } from "#host/session-execution"
import { SubagentActivity } from "../activity.js"
import { SubagentLedger } from "../store/ledger.js"

/**
 * Drops the wake-up that input leaves behind when it joins a run. After a failure or a rejected ask, that would start a
 * run with nothing to do, and its success would be stored as the outcome.
 */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const execution = yield* SessionExecution.Service
    const activity = yield* SubagentActivity.Service
    const ledger = yield* SubagentLedger.Service

    activity.on(
      "ended",
      Effect.fnUntraced(function* (entry) {
        const hasInput = Effect.map(ledger.get(entry.id), (row) => row !== undefined && row.pending > 0)
        const aborted = entry.ending?.outcome === "failed" || entry.ending?.declined
        if (!aborted || (yield* hasInput)) return
        yield* execution.interrupt(entry.id)
        if (yield* hasInput) yield* execution.wake(entry.id)
      }),
    )
  }),
)
