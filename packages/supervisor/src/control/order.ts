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

/** Has what is done to a subagent happen in the order in which it was asked for. */
export const register = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const family = yield* SubagentFamily.Service

  /** The subagents that a call acts on, and all sessions above them. */
  const lineOf = (call: RunState.Call) =>
    Effect.map(Effect.forEach(subjects(call), family.ancestors), (above) => [...subjects(call), ...above.flat()])

  const isAtOrAbove = (a: RunState.Call, b: RunState.Call) =>
    Effect.map(lineOf(b), (line) => subjects(a).some((id) => line.includes(id)))

  /** A stop, a remove, an undo and an apply take in all that is below their subagent. */
  const related = (own: RunState.Call, calls: readonly RunState.Call[]) =>
    Effect.filter(calls, (call) => Effect.zipWith(isAtOrAbove(own, call), isAtOrAbove(call, own), (a, b) => a || b))

  // A prompt that comes after a stop is the child's next task. One that a later stop overtakes is stopped too.
  yield* ctx.session.hook("prompt", ({ sessionID }) => Effect.asVoid(afterStop(registry, sessionID)))

  // opencode runs the calls of one step side by side.
  yield* ctx.tool.hook(
    "execute.before",
    Effect.fnUntraced(function* ({ tool, sessionID, id }) {
      if (!ACTING.test(tool)) return
      yield* host.caughtUp
      const { calls = [] } = registry.get(sessionID)?.run ?? {}
      const own = calls.find((call) => call.id === id)
      if (!own || subjects(own).length === 0) return
      const earlier = new Set((yield* related(own, calls.slice(0, calls.indexOf(own)))).map((call) => call.id))
      // One that awaits a result has acted.
      const isDue = (call: RunState.Call) => earlier.has(call.id) && !call.awaits
      yield* registry.until(() => !registry.get(sessionID)?.run?.calls.some(isDue), sessionID)

      if (tool !== "subagent_remove") return
      const unsaved = (registry.get(sessionID)?.run?.failedCalls ?? []).filter((call) => SAVING.test(call.name))
      const [failed] = yield* related(own, unsaved)
      // For somebody else's session, the tool has the better refusal.
      if (!failed || !(yield* lineOf(failed)).includes(sessionID)) return
      const message = `Nothing was removed, because ${failed.name} has just failed for that work. Read its error, and call again if the work is of no more use.`
      return yield* new ToolFailure({ message })
    }),
  )
})
