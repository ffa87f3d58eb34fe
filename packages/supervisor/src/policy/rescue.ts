export * as SubagentRescue from "./rescue.js"

import type { Session } from "@opencode/schema/session"
import { Cause, Effect, FiberMap, Layer, Option } from "effect"
import type { Resumption, TurnHooks } from "#api/powers"
import { SubagentModels } from "../control/models.js"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentSalvage } from "../read/salvage.js"
import { RunEnding } from "../run/ending.js"
import { SubagentEvents } from "../run/events.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentRows } from "../store/rows.js"
import { Task } from "../task/task.js"
import { SubagentText } from "../text.js"
import { SubagentMeters } from "./meters.js"
import { SubagentRemedy } from "./remedy.js"
import { SubagentSettings } from "./settings.js"
import { SubagentSilence } from "./silence.js"
import { SubagentUsageLimit } from "./usage-limit.js"

const CONTINUE =
  "Your last step did not finish, through no fault of yours. Continue from where you left off. Tool calls that have a result are done: do not run them again."

const STORE_PATIENCE_MS = 300_000
const STORE_PAUSE = "500 millis"
// A copy that has taken over a task is among the sessions that have changed most recently.
const RECENT_SESSIONS = 1_000

type Meter = SubagentMeters.Meter

/** Says whether a silence in the run's next request is rescued, or reported as a stall. */
export function arm(registry: RunRegistry.Interface, { sessionID, used, settings }: Meter, allowed = true): void {
  const { run } = registry.get(sessionID) ?? {}
  if (!run || !(run.rescue ?? settings.rescue)) return
  const armed = allowed && SubagentRemedy.covers(settings, used, run.retry)
  // Telling the parent costs nothing, and after a doubled time-out opencode would have sent the request again first.
  const patience = armed ? SubagentRemedy.patience(used) : 1
  if (armed === run.rescue?.armed && patience === run.rescue.patience) return
  registry.note(sessionID, { rescue: { armed, patience, done: run.rescue?.done ?? [] } })
}

/** What every rescue has in common. */
const steps = Effect.gen(function* () {
  const { session: sessions } = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const salvage = yield* SubagentSalvage.make

  // A run that only compacts, because a person asked it to, is not rescued: continuing it would make the model take a
  // step.
  const possible = ({ sessionID, settings, used, reached }: Meter) => {
    const info = registry.get(sessionID)
    const open = info?.run?.rescue && (info.run.worked || Task.isLaunched(Task.open(info))) && !info.run.rejected
    return Boolean(open) && !info?.stop && !reached && SubagentRemedy.hasAttempt(settings, used)
  }

  /** A copy has taken over the task, and both would write the same files. */
  const forked = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const prompt = yield* SubagentHistory.latest(sessions, sessionID, "user")
    // On stock, a compaction hides the prompt.
    const since = prompt ? SubagentHistory.createdAt(prompt) : (registry.get(sessionID)?.run?.id ?? Infinity)
    const recent = (yield* sessions.list({ limit: RECENT_SESSIONS })).map((info) => SubagentRows.of(info))
    return recent.some(({ forkedFrom, created }) => forkedFrom === sessionID && created >= since)
  })

  return {
    possible,

    mayGoOn: Effect.fnUntraced(function* (meter: Meter) {
      return possible(meter) && !(yield* SubagentRetry.persist(forked(meter.sessionID))) && possible(meter)
    }),

    /** Tells the child to go on from its draft. It does so at its current step, so a queued prompt goes on waiting. */
    carryOn: Effect.fnUntraced(
      function* ({ sessionID, used }: Meter, done: string): Effect.fn.Return<Resumption> {
        const blocks = yield* salvage.forResume(sessionID)
        const text = SubagentSalvage.withQuote(
          blocks,
          blocks.length > 0 ? `${CONTINUE} ${SubagentSalvage.REDO}` : CONTINUE,
        )
        yield* sessions.append(sessionID, { text, description: done })
        registry.feed(sessionID, { type: "rescued", done })
        return Math.max(1, used.steps)
      },
      (work) => SubagentRetry.persist(work),
    ),
  }
})

/** Restarts each step whose model has been silent for too long. Any other silence is left to be reported as a stall. */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const { session: sessions } = yield* Host.Service
    const registry = yield* RunRegistry.Service
    const meters = yield* SubagentMeters.Service
    const hung = yield* SubagentSilence.make
    const { mayGoOn, carryOn } = yield* steps
    const restarting = yield* FiberMap.makeRuntime<never, string>()

    const goOn = Effect.fnUntraced(function* (meter: Meter, quietMs: number) {
      // The stalled request is counted as a step here, since opencode may record nothing of one that is interrupted
      // before any output.
      const steps = meter.used.steps + (meter.failure ? 0 : 1)
      yield* meters.update(meter, { ...SubagentRemedy.attempted(meter.used), steps })
      return yield* carryOn(meter, `restarted after its model sent nothing for ${SubagentText.duration(quietMs)}`)
    })

    const restart = Effect.fnUntraced(function* (meter: Meter, quietMs: number) {
      const heard = registry.get(meter.sessionID)?.heard
      const allowed = yield* mayGoOn(meter)
      if (registry.get(meter.sessionID)?.heard !== heard) return
      if (!allowed) return arm(registry, meter, false)
      yield* sessions.restart(meter.sessionID, goOn(meter, quietMs))
    })

    registry.eachTick((now) => {
      for (const meter of meters.all()) {
        const quietMs = hung(meter.sessionID, now)
        if (quietMs)
          restarting(
            meter.sessionID,
            SessionObserver.guard(() => restart(meter, quietMs)),
            { onlyIfMissing: true },
          )
      }
    })
  }),
)

/** Takes a failed turn up again after a fault of the store, or after a failure that another model can cure. */
export const register = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const { session: sessions } = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const meters = yield* SubagentMeters.Service
  const models = yield* SubagentModels.make
  const usage = yield* SubagentUsageLimit.make
  const { possible, mayGoOn, carryOn } = yield* steps

  const nextModel = Effect.fnUntraced(function* (meter: Meter, failure: RunEnding.Failure) {
    const { run } = registry.get(meter.sessionID) ?? {}
    const chosen = run?.model ? undefined : (yield* Effect.orDie(sessions.get(meter.sessionID))).model
    const from = run?.model ?? (chosen && SubagentText.modelName(chosen)) ?? "its model"
    for (const name of SubagentRemedy.candidates(meter.settings, meter.used, from, failure)) {
      const model = yield* models.resolve(name).pipe(
        Effect.tapError((error) => Effect.logWarning(`rescue.models: ${error.message}`)),
        Effect.option,
      )
      if (Option.isSome(model)) return { from, to: name, model: model.value }
    }
    return undefined
  })

  const switchModel = Effect.fnUntraced(function* (meter: Meter) {
    const { failure, sessionID } = meter
    const next = failure && possible(meter) ? yield* nextModel(meter, failure) : undefined
    if (!failure || !next || !(yield* mayGoOn(meter))) return undefined
    yield* Effect.orDie(sessions.switchModel({ sessionID, model: next.model }))
    yield* meters.update(meter, SubagentRemedy.attempted(meter.used, next.from))
    return yield* carryOn(meter, `continued on ${next.to} after ${next.from} failed (${RunEnding.causeOf(failure)})`)
  })

  /** If the store failed before the task's first request, or after its answer, no step was cut and no attempt is used. */
  const uncut = Effect.fnUntraced(function* (sessionID: Session.ID): Effect.fn.Return<Resumption | undefined> {
    const info = registry.get(sessionID)
    if (!info?.run?.worked) return info?.run && Task.isLaunched(Task.open(info)) ? "start" : undefined
    const [last] = yield* SubagentRetry.persist(
      Effect.orElseSucceed(sessions.messages({ sessionID, limit: 1 }), () => []),
    )
    if (last?.type !== "assistant" || last.id !== info.run.steps?.last || last.finish !== "stop") return undefined
    return SubagentHistory.isWhole(last) && SubagentHistory.toolCalls(last).length === 0 ? "end" : undefined
  })

  /** Gives nothing if the store stays down, after which the run fails as on stock. */
  const outlastStore = Effect.fnUntraced(
    function* (sessionID: Session.ID) {
      const { awake } = registry.now()
      const since = registry.get(sessionID)?.run?.storeDownAt ?? awake
      registry.note(sessionID, { storeDownAt: since })
      const same = awake - since < STORE_PATIENCE_MS ? yield* uncut(sessionID) : undefined
      if (same) return yield* Effect.as(Effect.sleep(STORE_PAUSE), same)
      const meter = meters.get(sessionID)
      if (!meter || !(yield* mayGoOn(meter))) return undefined
      const resumption = yield* carryOn(meter, "continued after opencode's store had failed")
      yield* meters.update(meter, SubagentRemedy.attempted(meter.used))
      return resumption
    },
    Effect.timeoutOption(STORE_PATIENCE_MS),
    Effect.map(Option.getOrUndefined),
  )

  const mend = Effect.fnUntraced(function* ({ sessionID, cause }: TurnHooks["experimental.failure"]) {
    const { parentID, run } = registry.get(sessionID) ?? {}
    if (!parentID || run?.fault || !(run?.rescue ?? SubagentSettings.resolve(yield* ctx.config.entries()).rescue))
      return undefined
    if (SubagentRetry.isStoreFault(cause)) return yield* outlastStore(sessionID)
    const meter = meters.get(sessionID)
    return meter && !Cause.hasDies(cause) ? yield* switchModel(meter) : undefined
  })

  yield* ctx.session.hook("experimental.failure", (event) =>
    SessionObserver.guard(
      Effect.fnUntraced(function* () {
        registry.note(event.sessionID, { exit: { error: SubagentEvents.failure(event.cause) } })
        event.resume = yield* mend(event)
        if (event.resume) registry.note(event.sessionID, { exit: undefined })
      }),
    ),
  )

  // The retries end early when the child can switch to another model. If it cannot, it waits for a usage limit to end.
  yield* ctx.session.hook(
    "retry",
    Effect.fnUntraced(function* (event) {
      const meter = meters.get(event.sessionID)
      const now = registry.now().awake
      const since = registry.get(event.sessionID)?.run?.vitals.failing?.since ?? now
      if (!meter?.settings.rescue) return
      const { wall } = registry.now()
      const reset = (SubagentUsageLimit.resetOf(event.error, wall) ?? wall) - wall
      const delay = event.decision.retry ? Math.max(event.decision.delay, reset) : Infinity
      const long = now + delay - since >= SubagentRemedy.retriesFor(meter.settings)
      const switches = long && possible(meter) && (yield* nextModel(meter, event.error)) && (yield* mayGoOn(meter))
      if (switches) event.decision = { retry: false }
      else yield* usage.note(event)
    }),
  )
})
