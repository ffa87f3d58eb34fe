export * as SubagentLimits from "./limits.js"

import type { SessionHooks } from "@opencode/plugin/effect/session"
import type { Session } from "@opencode/schema/session"
import { Effect, Struct } from "effect"
import { SubagentLimitControl } from "../control/limits.js"
import { Host } from "../host/host.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { Task } from "../task/task.js"
import { SubagentBudget } from "./budget.js"
import { SubagentMeters } from "./meters.js"
import { SubagentRescue } from "./rescue.js"
import { SubagentSettings } from "./settings.js"
import { SubagentUsageLimit } from "./usage-limit.js"

/** A mistyped cap reads as no cap, or as a farther file's. Until it is corrected, a run's caps can only go down. */
function keepingCaps(settings: SubagentSettings.Info, before?: SubagentSettings.Info): SubagentSettings.Info {
  if (!before || !settings.problems.some((problem) => problem.refuses)) return settings
  const lowered = SubagentSettings.LIMITS.filter(
    (name) => (settings.limits[name] ?? Infinity) < (before.limits[name] ?? Infinity),
  )
  return { ...settings, limits: { ...before.limits, ...Struct.pick(settings.limits, lowered) } }
}

/** The loop of failing calls that `rescue` is to end, and whether it has gone on as long again since the child was told. */
function failingLoop({ vitals, toldLoop }: RunState.Run, { rescue, alerts }: SubagentSettings.Info) {
  const { found } = vitals.loop
  if (!rescue || !found?.failing) return undefined
  const told = toldLoop?.print === found.print && toldLoop.times <= found.times
  return { ...found, told, spent: told && found.times >= toldLoop.times + (alerts.looping ?? Infinity) }
}

/**
 * The gate before each model request of a subagent. It waits there for the end of a usage limit and for a slot, and goes no further at a limit. Its
 * prompt is in its history by then, so a child that is stopped in the queue can still be read, forked and continued.
 */
export const make = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const family = yield* SubagentFamily.Service
  const meters = yield* SubagentMeters.Service
  const ledger = yield* SubagentLedger.Service
  const control = yield* SubagentLimitControl.make
  const usage = yield* SubagentUsageLimit.make

  const resolve = Effect.map(Effect.suspend(ctx.config.entries), SubagentSettings.resolve)

  const doomed = (sessionID: string | undefined): boolean => {
    const info = registry.get(sessionID)
    return info !== undefined && (info.life !== "alive" || doomed(info.parentID))
  }

  /** Gives the settings as they are when it is the session's turn. */
  const turn = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const settings = yield* resolve
    // A wrong value reads as no limit, which must not open the queue.
    if (!settings.problems.some((problem) => problem.refuses)) registry.limit(sessionID, settings.limits.running)
    // A run that begins during a stop is about to be stopped too, and its parent would never get what it answered.
    const mayGo = () => !registry.queued(sessionID) && !registry.get(sessionID)?.stopping
    if (mayGo()) return settings
    // When many children are cancelled or deleted together, each frees a slot for one whose turn to go is next.
    yield* registry.until(() => mayGo() && !doomed(sessionID))
    return yield* resolve
  })

  // It returns when the request may go out. A child that is near a limit is told so in that request.
  return Effect.fnUntraced(function* (sessionID: Session.ID, request?: SessionHooks["context"]) {
    const stored = registry.get(sessionID)?.parentID ? yield* SubagentRetry.persist(ledger.read(sessionID)) : {}
    registry.note(sessionID, { waited: Boolean(stored.usageLimit) || registry.queued(sessionID) || undefined })
    if (stored.usageLimit) yield* usage.wait(sessionID, stored.usageLimit)
    const own = keepingCaps(yield* turn(sessionID), meters.get(sessionID)?.settings)
    const { parentID, run } = registry.get(sessionID) ?? {}
    if (!parentID || !run) return
    const timeout = Task.isLaunched(Task.open(registry.get(sessionID))) ? stored.terms?.timeout : undefined
    const sooner = timeout !== undefined && timeout < (own.limits.duration ?? Infinity)
    const settings = sooner ? { ...own, limits: { ...own.limits, duration: timeout } } : own
    if (sooner) registry.note(sessionID, { timeout })
    // Commands, plugins and people can start a child without the tools, which would have refused.
    const refusal = run.worked ? undefined : SubagentBudget.refusal(settings, 0)
    if (refusal) return yield* Effect.die(new Error(refusal))
    const { limits } = settings
    if (!SubagentBudget.capped(limits) && !settings.rescue && !meters.get(sessionID)) return
    const meter = yield* meters.open(sessionID, { settings, stop: control.stopAtLimit }, stored.used)
    if (!meter) return
    const treeCost = limits.tree_cost === undefined ? 0 : yield* SubagentRetry.persist(family.spent(sessionID))
    const loop = failingLoop(run, settings)
    const cap = SubagentBudget.reached({ ...meter.used, tree_cost: treeCost }, limits) ?? (loop?.spent && "looping")
    if (cap) {
      meters.halt(meter, cap)
      yield* registry.until(() => registry.get(sessionID)?.run?.id !== run.id, sessionID)
      return yield* Effect.interrupt
    }
    meter.failure = undefined
    SubagentRescue.arm(registry, meter)
    if (!request) return
    if (loop && !loop.told) {
      const text = `You have called ${loop.tool} ${loop.times} times with ${loop.input}, and it failed the same way each time: ${loop.result}. It will not work. Find another way, or answer with what you have and what stands in your way. If you go on repeating it, you are stopped.`
      yield* host.session.append(sessionID, { text, description: "In a loop" }, request)
      registry.note(sessionID, { toldLoop: loop })
      if (!run.toldLoop)
        registry.feed(sessionID, { type: "rescued", done: "told that it was repeating a failing call" })
    }
    const near = meter.used.warned ? undefined : SubagentBudget.near(meter.used, treeCost, limits)
    if (!near) return
    const text = SubagentBudget.warning(near, meter.used, limits)
    yield* host.session.append(sessionID, { text, description: "Near a limit" }, request)
    yield* meters.update(meter, { warned: true })
  })
})
