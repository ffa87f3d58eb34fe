export * as SubagentRunner from "./runner.js"

import { Cause, Effect, Exit, Layer } from "effect"
import { SessionRunner } from "#host/session-runner"
import { SubagentHold } from "../policy/hold.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentEvents } from "./events.js"

/** Wraps the runner of a location. What happens in here is part of one run to opencode and its clients. */
export const layer = Layer.effect(
  SessionRunner.Service,
  Effect.gen(function* () {
    const runner = yield* SessionRunner.Service
    const registry = yield* RunRegistry.Service
    const hold = yield* SubagentHold.make

    const turns: SessionRunner.Interface["drain"] = Effect.fnUntraced(function* (input) {
      const result = yield* runner.drain(input)
      if (result._tag !== "Complete" || !(yield* hold.wait(input.sessionID))) return result
      return yield* turns({ sessionID: input.sessionID, force: false, promotable: "input" })
    })

    const drain: SessionRunner.Interface["drain"] = (input) =>
      Effect.suspend(() => {
        registry.feed(input.sessionID, { type: "drained" })
        return Effect.onExit(turns(input), (exit) => {
          if (Exit.isFailure(exit) && Cause.hasInterrupts(exit.cause))
            return registry.get(input.sessionID)?.run?.rejected ? Effect.void : hold.abandon(input.sessionID)
          const error = Exit.isFailure(exit) ? SubagentEvents.failure(exit.cause) : undefined
          return Effect.sync(() => void registry.feed(input.sessionID, { type: "drained", exit: { error } }))
        })
      })

    return SessionRunner.Service.of({ ...runner, drain })
  }),
)
