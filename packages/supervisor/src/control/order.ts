export * as SubagentOrder from "./order.js"

import { Effect } from "effect"
import { Host } from "../host/host.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import { SubagentFamily } from "../store/family.js"
import { ToolFailure } from "../tool/failure.js"

const ACTING = /^subagent(_(send|fork|cancel|remove|changes))?$/
const SAVING = /^subagent_(fork|changes)$/

/** Waits until the stops of this session's subtree are `over`, or is `overtaken` by another that begins meanwhile. */
export const afterStop = (registry: RunRegistry.Interface, sessionID: string): Effect.Effect<"over" | "overtaken"> =>
  registry.until((change) => {
    if (change && change.info.halting > change.before.halting) return "overtaken"
    return !registry.get(sessionID)?.halting && "over"
  }, sessionID)

/** The subagents that a call acts on, however its model has spelt the argument. */
function subjects({ name, sent = {} }: RunState.Call): string[] {
  const named = ACTING.test(name) ? Object.entries(sent).filter(([key]) => /id/i.test(key)) : []
  return JSON.stringify(named.map(([, value]) => value)).match(/ses_\w+/g) ?? []
}

/** Whether an earlier call of its step has yet to act on one of its subagents. One that awaits a result has acted. */
function isBehind(calls: readonly RunState.Call[], callID: string): boolean {
  const own = calls.findIndex(({ id }) => id === callID)
  const ids = calls[own] ? subjects(calls[own]) : []
  return (
    ids.length > 0 && calls.slice(0, own).some((call) => !call.awaits && subjects(call).some((id) => ids.includes(id)))
  )
}

/** A call of its step that was to take over the work of one of its subagents, and has failed. */
function unsaved(run: RunState.Run | undefined, callID: string): RunState.Call | undefined {
  const ids = run?.calls.filter(({ id }) => id === callID).flatMap(subjects) ?? []
  return run?.failedCalls?.find((call) => SAVING.test(call.name) && subjects(call).some((id) => ids.includes(id)))
}

/** Has what is done to a subagent happen in the order in which it was asked for. */
export const register = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const family = yield* SubagentFamily.Service

  // A prompt that comes after a stop is the child's next task. One that a later stop overtakes is stopped too.
  yield* ctx.session.hook("prompt", ({ sessionID }) => Effect.asVoid(afterStop(registry, sessionID)))

  // opencode runs the calls of one step side by side.
  yield* ctx.tool.hook(
    "execute.before",
    Effect.fnUntraced(function* ({ tool, sessionID, id }) {
      if (!ACTING.test(tool)) return
      yield* host.caughtUp
      yield* registry.until(() => !isBehind(registry.get(sessionID)?.run?.calls ?? [], id), sessionID)
      const failed = tool === "subagent_remove" && unsaved(registry.get(sessionID)?.run, id)
      if (!failed) return
      // For somebody else's session, the tool has the better refusal.
      const above = yield* Effect.forEach(subjects(failed), family.ancestors)
      if (!above.flat().includes(sessionID)) return
      const message = `Nothing was removed, because ${failed.name} has just failed for this subagent. Read its error, and call again if the work is of no more use.`
      return yield* new ToolFailure({ message })
    }),
  )
})
