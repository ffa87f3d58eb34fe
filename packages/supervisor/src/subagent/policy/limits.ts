export * as SubagentLimits from "./limits.js"

import { Context, Effect, Layer, Struct } from "effect"
import { Config } from "#host/config"
import { Bus } from "#host/bus"
import type { Session } from "#host/session"
import { SessionModelRequest } from "#host/session-model-request"
import { SubagentControl } from "../control.js"
import { SubagentReminder } from "../provider/reminder.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentSpending } from "../store/spending.js"
import { SubagentBudget } from "./budget.js"
import { SubagentMeters } from "./meters.js"
import { SubagentRescue } from "./rescue.js"
import { SubagentSettings } from "./settings.js"

/** A mistyped cap reads as no cap, or as a farther file's. Until it is corrected, a run's caps can only go down. */
function keepingCaps(settings: SubagentSettings.Info, before?: SubagentSettings.Info): SubagentSettings.Info {
  if (!before || !settings.problems.some((problem) => problem.refuses)) return settings
  const lowered = SubagentSettings.LIMITS.filter(
    (name) => (settings.limits[name] ?? Infinity) < (before.limits[name] ?? Infinity),
  )
  return { ...settings, limits: { ...before.limits, ...Struct.pick(settings.limits, lowered) } }
}

/**
 * The gate before each model request of a subagent. It waits there for a slot, and goes no further at a limit. Its
 * prompt is in its history by then, so a child that is stopped in the queue can still be read, forked and continued.
 */
export const layer = Layer.effectContext(
  Effect.gen(function* () {
    const requests = yield* SessionModelRequest.Service
    const bus = yield* Bus.Service
    const config = yield* Config.Service
    const registry = yield* RunRegistry.Service
    const control = yield* SubagentControl.Service
    const spending = yield* SubagentSpending.Service
    const meters = yield* SubagentMeters.Service
    const rescue = yield* SubagentRescue.Service

    const resolve = Effect.map(config.entries(), SubagentSettings.resolve)

    const doomed = (sessionID: string | undefined): boolean => {
      const info = registry.get(sessionID)
      return info !== undefined && (info.life !== "alive" || doomed(info.parentID))
    }

    /** Gives the settings as they are when it is the session's turn. */
    const turn = Effect.fnUntraced(function* (sessionID: Session.ID) {
      const settings = yield* resolve
      // A wrong value reads as no limit, which must not open the queue.
      if (!settings.problems.some((problem) => problem.refuses)) registry.limit(sessionID, settings.limits.running)
      if (!registry.queued(sessionID)) return settings
      // When many children are cancelled or deleted together, each frees a slot for one whose turn to go is next.
      yield* registry.until(() => !registry.queued(sessionID) && !registry.get(sessionID)?.holds && !doomed(sessionID))
      return yield* resolve
    })

    /** Returns when the request may go out, with what the child is to be told in it. */
    const pass = Effect.fnUntraced(function* (sessionID: Session.ID) {
      const settings = keepingCaps(yield* turn(sessionID), meters.get(sessionID)?.settings)
      const { parentID, run } = registry.get(sessionID) ?? {}
      if (!parentID || !run) return undefined
      // Commands, plugins and people can start a child without the tools, which would have refused.
      const refusal = run.worked ? undefined : SubagentBudget.refusal(settings, 0)
      if (refusal) return yield* Effect.die(new Error(refusal))
      const { limits } = settings
      if (!SubagentBudget.capped(limits) && !settings.rescue && !meters.get(sessionID)) return undefined
      const meter = yield* meters.open(sessionID, { settings, stop: control.stopAtLimit })
      if (!meter) return undefined
      const treeCost = limits.tree_cost === undefined ? 0 : yield* SubagentRetry.persist(spending.ofTree(sessionID))
      const cap = SubagentBudget.reached({ ...meter.used, tree_cost: treeCost }, limits)
      if (cap) {
        meters.halt(meter, cap)
        yield* registry.until(() => registry.get(sessionID)?.run?.id !== run.id)
        return yield* Effect.interrupt
      }
      rescue.arm(meter)
      const near = meter.used.warned ? undefined : SubagentBudget.near(meter.used, treeCost, limits)
      return { meter, warning: near && SubagentBudget.warning(near, meter.used, limits) }
    })

    const warn = (meter: SubagentMeters.Meter, text: string) =>
      Effect.tap(SubagentReminder.tell(bus, meter.sessionID, text, "Near a limit"), () =>
        meters.update(meter, { warned: true }),
      )

    const primary: typeof requests.primary = Effect.fnUntraced(function* (input) {
      const passed = yield* pass(input.session.id)
      if (!passed) return yield* requests.primary(input)
      const { meter, warning } = passed
      const messages = warning ? [...input.messages, yield* warn(meter, warning)] : input.messages
      const prepared = yield* requests.primary({ ...input, messages })
      return { ...prepared, retry: rescue.retry(meter, prepared.retry) }
    })

    // A summary that opencode prepares in the background holds up no run, and may come after its last step.
    const compaction: typeof requests.compaction = Effect.fnUntraced(function* (input) {
      if (registry.get(input.session.id)?.run?.awaitingModel) yield* pass(input.session.id)
      return yield* requests.compaction(input)
    })

    return Context.make(SessionModelRequest.Service, { ...requests, primary, compaction })
  }),
)
