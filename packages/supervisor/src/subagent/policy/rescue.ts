export * as SubagentRescue from "./rescue.js"

import { Cause, Context, Effect, Exit, Layer, Option } from "effect"
import { makeLocationNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Config } from "#host/config"
import { Database } from "#host/database"
import { Model } from "#host/model"
import { Session } from "#host/session"
import { SessionEvent } from "#host/session-event"
import type { SessionModelRequest } from "#host/session-model-request"
import { SubagentRunner } from "../adapter/runner.js"
import { SubagentModels } from "../control/models.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentSalvage } from "../read/salvage.js"
import { RunEnding } from "../run/ending.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentDraft } from "../store/draft.js"
import { SubagentForks } from "../store/forks.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentText } from "../text.js"
import { SubagentMeters } from "./meters.js"
import { SubagentRemedy } from "./remedy.js"
import { SubagentSettings } from "./settings.js"
import { SubagentSilence } from "./silence.js"

const CONTINUE =
  "Your last step did not finish, through no fault of yours. Continue from where you left off. Tool calls that have a result are done: do not run them again."

const STORE_PATIENCE_MS = 300_000
const STORE_PAUSE = "500 millis"

type Retry = SessionModelRequest.Prepared["retry"]
type Turn = Parameters<SubagentRunner.Drain>[0]

interface Attempt {
  readonly turn: Turn
  /** The awake time from which the store has kept this turn from going on. */
  readonly since?: number
}

export interface Interface {
  /** Called before each request. It decides whether a silence in that request is rescued, or reported as a stall. */
  readonly arm: (meter: SubagentMeters.Meter) => void
  /** Wraps the hooks that decide on a retry, and ends the retries early when the child can switch to another model. */
  readonly retry: (meter: SubagentMeters.Meter, hooks: Retry) => Retry
  /**
   * Wraps a turn of the runner, and takes it up again after a stall, a fault of the store, or a failure that another
   * model can cure.
   */
  readonly around: (drain: SubagentRunner.Drain) => SubagentRunner.Drain
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentRescue") {}

export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const config = yield* Config.Service
    const sessions = yield* Session.Service
    const registry = yield* RunRegistry.Service
    const meters = yield* SubagentMeters.Service
    const models = yield* SubagentModels.make
    const silence = yield* SubagentSilence.make
    const salvage = yield* SubagentSalvage.make
    const forked = yield* SubagentForks.make

    // A run that only compacts, because a person asked it to, is not rescued: continuing it would make the model take a
    // step.
    const possible = ({ sessionID, settings, used, reached }: SubagentMeters.Meter) => {
      const { run, task, stop } = registry.get(sessionID) ?? {}
      const open = run?.rescue !== undefined && (run.worked || task !== undefined) && !run.rejected && !stop
      return open && !reached && SubagentRemedy.hasAttempt(settings, used)
    }

    // A copy has taken over the task, and both would write the same files.
    const mayGoOn = Effect.fnUntraced(function* (meter: SubagentMeters.Meter) {
      return possible(meter) && !(yield* SubagentRetry.persist(forked(meter.sessionID))) && possible(meter)
    })

    const arm: Interface["arm"] = (meter) => {
      const { sessionID, used, settings } = meter
      meter.failure = undefined
      const { run } = registry.get(sessionID) ?? {}
      if (!run?.rescue) return
      const armed = SubagentRemedy.covers(settings, used, run.retry)
      registry.feed(sessionID, { type: "guarded", armed, patience: SubagentRemedy.patience(used) })
    }

    const nextModel = Effect.fnUntraced(function* (meter: SubagentMeters.Meter, failure: RunEnding.Failure) {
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

    const retry: Interface["retry"] = (meter, hooks) =>
      Effect.fnUntraced(function* (event) {
        yield* hooks(event)
        const now = registry.now().awake
        const since = registry.get(meter.sessionID)?.run?.vitals.failing?.since ?? now
        if (!event.decision.retry || !possible(meter)) return
        if (now + event.decision.delay - since < SubagentRemedy.retriesFor(meter.settings)) return
        if ((yield* nextModel(meter, event.error)) && (yield* mayGoOn(meter))) event.decision = { retry: false }
      })

    const disarm = ({ sessionID, used }: SubagentMeters.Meter) =>
      registry.feed(sessionID, { type: "guarded", armed: false, patience: SubagentRemedy.patience(used) })

    /** Waits for a silence that is to be rescued. Any other is left to be reported as a stall. */
    const hang = Effect.fnUntraced(function* (sessionID: string) {
      while (true) {
        const quietMs = yield* silence(sessionID)
        const heard = registry.get(sessionID)?.heard
        const meter = meters.get(sessionID)
        const allowed = meter !== undefined && (yield* mayGoOn(meter))
        if (registry.get(sessionID)?.heard !== heard) continue
        if (allowed) return quietMs
        if (meter) disarm(meter)
      }
    })

    const carryOn = Effect.fnUntraced(
      function* ({ sessionID }: SubagentMeters.Meter, done: string) {
        const blocks = yield* salvage.forResume(sessionID)
        const text = SubagentSalvage.withQuote(
          blocks,
          blocks.length > 0 ? `${CONTINUE} ${SubagentSalvage.REDO}` : CONTINUE,
        )
        yield* bus.publish(SessionEvent.Synthetic, { sessionID, text, description: done })
        registry.feed(sessionID, { type: "rescued", done })
      },
      (work) => SubagentRetry.persist(work),
    )

    const restart = Effect.fnUntraced(function* (meter: SubagentMeters.Meter, quietMs: number) {
      // The stalled request is counted as a step here, since opencode may record nothing of one that is interrupted
      // before any output.
      const steps = meter.used.steps + (meter.failure ? 0 : 1)
      yield* meters.update(meter, { ...SubagentRemedy.attempted(meter.used), steps })
      yield* carryOn(meter, `restarted after its model sent nothing for ${SubagentText.duration(quietMs)}`)
    })

    /** Returns false if there is no model to switch to. */
    const switchModel = Effect.fnUntraced(function* (meter: SubagentMeters.Meter) {
      const { failure, sessionID } = meter
      const next = failure && possible(meter) ? yield* nextModel(meter, failure) : undefined
      if (!failure || !next || !(yield* mayGoOn(meter))) return false
      yield* Effect.orDie(sessions.switchModel({ sessionID, model: next.model }))
      yield* meters.update(meter, SubagentRemedy.attempted(meter.used, next.from))
      yield* carryOn(meter, `continued on ${next.to} after ${next.from} failed (${RunEnding.causeOf(failure)})`)
      return true
    })

    // It goes on at its current step, so a prompt that is queued behind the turn goes on waiting.
    const continued = (turn: Turn): Turn => ({
      ...turn,
      force: true,
      continuation: { step: Math.max(1, meters.get(turn.sessionID)?.used.steps ?? 1) },
    })

    /**
     * The turn to take up if the store failed it before the task's first request, or after its answer. No step was cut
     * then, so the model is told nothing and no attempt is used.
     */
    const uncut = Effect.fnUntraced(function* (turn: Turn): Effect.fn.Return<Turn | undefined> {
      const { run, task } = registry.get(turn.sessionID) ?? {}
      if (!run?.worked) return run && task && { ...turn, force: true }
      const newest = sessions.messages({ sessionID: turn.sessionID, order: "desc", limit: 1 })
      const [last] = yield* SubagentRetry.persist(Effect.orElseSucceed(newest, () => []))
      if (last?.type !== "assistant" || last.id !== run.steps?.last || last.finish !== "stop") return undefined
      if (!SubagentHistory.isWhole(last) || SubagentHistory.toolCalls(last).length > 0) return undefined
      return { ...turn, force: false, continuation: undefined, stepped: true }
    })

    /** Gives nothing if the store stays down, after which the run fails as on stock. `since` is when it first failed. */
    const outlastStore = Effect.fnUntraced(
      function* (turn: Turn, since: number) {
        const same = registry.now().awake - since < STORE_PATIENCE_MS ? yield* uncut(turn) : undefined
        if (same) return yield* Effect.as(Effect.sleep(STORE_PAUSE), { turn: same, since })
        const meter = meters.get(turn.sessionID)
        if (!meter || !(yield* mayGoOn(meter))) return undefined
        yield* carryOn(meter, "continued after opencode's store had failed")
        yield* meters.update(meter, SubagentRemedy.attempted(meter.used))
        return { turn: continued(turn) }
      },
      Effect.timeoutOption(STORE_PATIENCE_MS),
      Effect.map(Option.getOrUndefined),
    )

    /** How a turn that has failed goes on, if the failure can be mended. */
    const mend = Effect.fnUntraced(function* (
      { turn, since = registry.now().awake }: Attempt,
      cause: Cause.Cause<unknown>,
    ): Effect.fn.Return<Attempt | undefined> {
      if (Cause.hasInterrupts(cause)) return undefined
      if (SubagentRetry.isStoreFault(cause)) return yield* outlastStore(turn, since)
      const meter = meters.get(turn.sessionID)
      return meter && !Cause.hasDies(cause) && (yield* switchModel(meter)) ? { turn: continued(turn) } : undefined
    })

    const around: Interface["around"] = (drain) => {
      const attempt: (current: Attempt) => ReturnType<SubagentRunner.Drain> = Effect.fnUntraced(function* (current) {
        const { turn } = current
        const outcome = yield* Effect.raceFirst(Effect.exit(drain(turn)), hang(turn.sessionID))
        if (typeof outcome === "number") {
          const meter = meters.get(turn.sessionID)
          if (meter) yield* restart(meter, outcome)
          return yield* attempt({ turn: continued(turn) })
        }
        const next = Exit.isFailure(outcome) ? yield* mend(current, outcome.cause) : undefined
        return yield* next ? attempt(next) : outcome
      })

      return Effect.fnUntraced(function* (input) {
        const info = registry.get(input.sessionID)
        if (!info?.parentID || !(info.run?.rescue ?? SubagentSettings.resolve(yield* config.entries()).rescue))
          return yield* drain(input)
        if (!info.run?.rescue) registry.feed(input.sessionID, { type: "guarded", armed: false, patience: 1 })
        return yield* attempt({ turn: input })
      })
    }

    return Service.of({ arm, retry, around })
  }),
)

export const node = makeLocationNode({
  service: Service,
  layer,
  deps: [
    Bus.node,
    Config.node,
    Database.node,
    Model.node,
    Session.node,
    RunRegistry.node,
    SubagentDraft.node,
    SubagentMeters.node,
  ],
})

/** Gives the rescue to the runner of a location. */
export const guard = makeLocationNode({
  service: SubagentRunner.Guard,
  layer: Layer.effect(SubagentRunner.Guard, Service),
  deps: [node],
})
