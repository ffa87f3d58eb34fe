export * as SubagentRunner from "./runner.js"

import { Cause, Context, Effect, Exit, Fiber, Layer, Option } from "effect"
import { SessionRunner } from "#host/session-runner"
import { SubagentHold } from "../policy/hold.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentEvents } from "./events.js"
import { SubagentWakeUps } from "./wake-ups.js"

export type Drain = SessionRunner.Interface["drain"]

/** What a policy puts around each turn, if there is one. It can interrupt the turn and take it up again, unseen by the run. */
export class Guard extends Context.Service<Guard, { readonly around: (drain: Drain) => Drain }>()(
  "@opencode/SubagentRunner/Guard",
) {}

/** Wraps the runner of a location. What happens in here is part of one run to opencode and its clients. */
export const layer = Layer.effect(
  SessionRunner.Service,
  Effect.gen(function* () {
    const runner = yield* SessionRunner.Service
    const registry = yield* RunRegistry.Service
    const wakeUps = yield* SubagentWakeUps.Service
    const hold = yield* SubagentHold.make
    const turn = Option.getOrUndefined(yield* Effect.serviceOption(Guard))?.around(runner.drain) ?? runner.drain

    // After a wake-up this only returns: opencode then calls it again, in the same run.
    const turns: SessionRunner.Interface["drain"] = Effect.fnUntraced(function* (input) {
      // A turn that takes only steering input does not answer a wake-up, which may be for a queued prompt.
      if (input.promotable !== "steer") wakeUps.pending.delete(input.sessionID)
      const result = yield* turn(input)
      if (result._tag !== "Complete" || (yield* hold.wait(input.sessionID)) !== "resume") return result
      return yield* turns({ sessionID: input.sessionID, force: true, promotable: "input" })
    })

    // A fault in a step cuts its calls just as an interrupt does. In a fiber of their own, the turns are cut only once
    // the registry knows that it is an interrupt.
    const watched: SessionRunner.Interface["drain"] = (input) =>
      Effect.acquireUseRelease(
        Effect.forkChild(turns(input), { startImmediately: true }),
        Fiber.join,
        (fiber, exit) => {
          if (Exit.hasInterrupts(exit)) registry.feed(input.sessionID, { type: "cut", cut: true })
          return Fiber.interrupt(fiber)
        },
      )

    const drain: SessionRunner.Interface["drain"] = (input) =>
      Effect.suspend(() => {
        registry.feed(input.sessionID, { type: "drained" })
        registry.feed(input.sessionID, { type: "cut", cut: false })
        return Effect.onExit(watched(input), (exit) => {
          if (Exit.isFailure(exit) && Cause.hasInterrupts(exit.cause))
            return registry.get(input.sessionID)?.run?.rejected ? Effect.void : hold.abandon(input.sessionID)
          const error = Exit.isFailure(exit) ? SubagentEvents.failure(exit.cause) : undefined
          return Effect.sync(() => void registry.feed(input.sessionID, { type: "drained", exit: { error } }))
        })
      })

    return SessionRunner.Service.of({ ...runner, drain })
  }),
)
