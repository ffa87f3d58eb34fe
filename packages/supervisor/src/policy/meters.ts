export * as SubagentMeters from "./meters.js"

import { Context, Effect, FiberMap, FiberSet, Layer } from "effect"
import type { Session } from "@opencode/schema/session"
import { Host } from "../host/host.js"
import { SubagentHistory } from "../read/history.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentEvents } from "../run/events.js"
import type { RunEnding } from "../run/ending.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentBudget } from "./budget.js"
import type { SubagentSettings } from "./settings.js"

// In milliseconds, at the most often.
const SAVE_EVERY = 1_000

/** What a run's location gives to its meter. */
export interface Terms {
  readonly settings: SubagentSettings.Info
  /** Stops a subtree as a cancel does. */
  readonly stop: (sessionID: Session.ID, cap: SubagentBudget.Bound) => Effect.Effect<unknown>
}

/** What the task of an open run has used. Only a run under a cap or under `rescue` has one. */
export interface Meter extends Terms {
  readonly sessionID: Session.ID
  readonly runID: number
  used: SubagentRows.Used
  /** How many prompts the session had received, and the awake time, when `used` was last brought up to date. */
  seen: { readonly prompts: number; readonly at: number }
  /** The latest prompt that answered a question of its own, and so began no task. */
  answer?: string
  /** The limit that it is being stopped for. */
  reached?: SubagentBudget.Bound
  /** How its latest request failed. */
  failure?: RunEnding.Failure
}

export interface Interface {
  readonly get: (sessionID: string) => Meter | undefined
  readonly all: () => Iterable<Meter>
  /** The meter of an open run, before one of its requests. A new prompt resets it, and a new run does not. */
  readonly open: (sessionID: Session.ID, terms: Terms, stored?: SubagentRows.Used) => Effect.Effect<Meter | undefined>
  /** Changes what a task has used, here and in the store. */
  readonly update: (meter: Meter, change: Partial<SubagentRows.Used>) => Effect.Effect<void>
  /** Stops the run in the background, and for `tree_cost` all that run in its tree. */
  readonly halt: (meter: Meter, cap: SubagentBudget.Bound) => void
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Supervisor/Meters") {}

/** Counts the time, steps and cost of each task, and stops what reaches a limit between two of its requests. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const observer = yield* SessionObserver.Service
    const registry = yield* RunRegistry.Service
    const ledger = yield* SubagentLedger.Service
    const family = yield* SubagentFamily.Service
    const host = yield* Host.Service
    const stopping = yield* FiberMap.makeRuntime<never, string>()
    const saving = yield* FiberSet.makeRuntime()
    const meters = new Map<string, Meter>()

    const get: Interface["get"] = (sessionID) => {
      const meter = meters.get(sessionID)
      return meter?.runID === registry.get(sessionID)?.run?.id ? meter : undefined
    }

    // With no cap, a later run needs to know only of rescues.
    const matters = ({ used, settings }: Meter) => used.rescues > 0 || SubagentBudget.capped(settings.limits)

    /** Ties the count to the latest prompt that the child has taken up, and starts it again if that is a new one. */
    const follow = Effect.fnUntraced(function* (meter: Meter) {
      const latest = yield* SubagentRetry.persist(SubagentHistory.latest(host.session, meter.sessionID, "user"))
      const prompt = latest?.id ?? meter.used.prompt
      const same = ["", prompt].includes(meter.used.prompt) || meter.answer === prompt
      meter.used = same ? { ...meter.used, prompt } : SubagentBudget.fresh(prompt)
    })

    const update: Interface["update"] = Effect.fnUntraced(function* (meter, change) {
      meter.used = { ...meter.used, ...change }
      if (!matters(meter)) return
      if (meter.used.prompt === "") yield* follow(meter)
      yield* ledger.save(meter.sessionID, { used: meter.used })
    })

    const catchUp = (meter: Meter, info: RunState.Info, now: RunState.Now) => {
      const seen = { prompts: info.prompts, at: now.awake }
      if (seen.prompts !== meter.seen.prompts) meter.used = SubagentBudget.fresh(meter.used.prompt)
      if (SubagentBudget.clocked(registry, info))
        meter.used = { ...meter.used, duration: meter.used.duration + seen.at - meter.seen.at }
      meter.seen = seen
    }

    const open: Interface["open"] = Effect.fnUntraced(function* (sessionID, terms, stored) {
      const info = registry.get(sessionID)
      if (!info?.run) return undefined
      const meter: Meter = Object.assign(
        get(sessionID) ?? {
          sessionID,
          runID: info.run.id,
          used: stored ?? SubagentBudget.fresh(""),
          seen: { prompts: info.prompts, at: registry.now().awake },
        },
        terms,
      )
      meters.set(sessionID, meter)
      catchUp(meter, info, registry.now())
      if (matters(meter) || meter.used.prompt !== "") yield* follow(meter)
      return meter
    })

    /** The children of the root that run, or have a descendant that does. */
    const branches = ({ sessionID }: Meter) =>
      registry
        .children(RunTree.rootOf(registry, sessionID))
        .filter((child) => RunState.executes(child) || RunTree.worksBelow(registry, child.id))
        .map((child) => child.id)

    const stop = (meter: Meter, ids: readonly Session.ID[], cap: SubagentBudget.Bound) => {
      for (const id of ids) {
        const stopped = SessionObserver.guard(() => SubagentRetry.persist(meter.stop(id, cap)))
        if (!registry.get(id)?.stopping) stopping(id, stopped, { onlyIfMissing: true })
      }
    }

    const halt: Interface["halt"] = (meter, cap) => {
      meter.reached = cap
      stop(meter, cap === "tree_cost" ? branches(meter) : [meter.sessionID], cap)
    }

    const spend = Effect.fnUntraced(function* (meter: Meter, usage: SubagentEvents.Usage) {
      const { sessionID, settings } = meter
      yield* update(meter, {})
      const { tree_cost } = settings.limits
      if (tree_cost === undefined || usage.cost === 0) return
      if (!SubagentBudget.reached({ tree_cost: yield* family.spent(sessionID) }, { tree_cost })) return
      // This step may have been its answer. If not, it is stopped at its next request.
      const others = branches(meter).filter((id) => id !== sessionID || RunTree.worksBelow(registry, id))
      stop(meter, others, "tree_cost")
    })

    const charge = (event: SubagentEvents.Charge) => {
      const meter = get(event.data.sessionID)
      if (!meter) return undefined
      const { used } = meter
      const usage = SubagentEvents.usage(event)
      meter.failure = usage.error
      meter.used = {
        ...used,
        ...(usage.step && { steps: used.steps + 1, stepCost: usage.cost }),
        cost: used.cost + usage.cost,
      }
      return matters(meter) ? spend(meter, usage) : undefined
    }
    yield* observer.each({
      "session.inbox.enqueued": ({ data: { sessionID, inboxID, item } }) => {
        const [meter, info] = [get(sessionID), registry.get(sessionID)]
        if (item.type !== "user" || !meter || !info?.run?.question) return
        Object.assign(meter, { answer: inboxID, seen: { ...meter.seen, prompts: info.prompts } })
      },
      "session.step.ended": charge,
      "session.step.failed": charge,
      "session.compaction.ended": charge,
      "session.compaction.failed": charge,
    })

    registry.watch(({ info }) => void (info.run || meters.delete(info.id)))

    // The stop is requested again at each tick, in case an earlier one of the same session was still winding up.
    registry.eachTick((now) => {
      for (const meter of meters.values()) {
        const info = registry.get(meter.sessionID)
        if (!info || info.run?.id !== meter.runID) continue
        const before = meter.used.duration
        catchUp(meter, info, now)
        const { duration } = meter.settings.limits
        if (duration === undefined && !meter.reached) continue
        // A step can be long, and a crash in it must not give the task its time back.
        const period = Math.max(SAVE_EVERY, (duration ?? Infinity) / 100)
        if (Math.floor(meter.used.duration / period) > Math.floor(before / period)) saving(update(meter, {}))
        const cap = meter.reached ?? SubagentBudget.reached(meter.used, { duration })
        if (cap && info.stopping === 0) halt(meter, cap)
      }
    })

    return Service.of({ get, all: () => meters.values(), open, update, halt })
  }),
)
