export * as SubagentStatePlugin from "./subagent-state.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import type { RpcHandlers } from "@opencode/plugin/effect/rpc"
import { Effect } from "effect"
import { Subagent } from "#api/subagent"
import { Config } from "#host/config"
import { SessionObserver } from "../session/observer.js"
import { SubagentEvents } from "../subagent/adapter/events.js"
import { RunRegistry } from "../subagent/run/registry.js"
import { SubagentProblems } from "../subagent/policy/problems.js"
import { SubagentSettings } from "../subagent/policy/settings.js"
import { SubagentStallTimeout } from "../subagent/policy/stall-timeout.js"
import { SubagentStatus } from "../subagent/read/status.js"
import { SubagentText } from "../subagent/text.js"

/** Makes the function that lists what is wrong with this location's settings, for subagents on the given models. */
export const problems = Effect.fnUntraced(function* (ctx: Context) {
  const config = yield* Config.Service
  const catalog = Effect.suspend(() => ctx.model.list()).pipe(
    Effect.map((models) => models.data),
    Effect.orElseSucceed(() => []),
  )
  return (used: ReadonlyArray<string | undefined>) =>
    Effect.flatMap(config.entries(), (entries) => SubagentProblems.list(entries, used, catalog))
})

/** Makes the handler of the RPC's `snapshot`. */
export const snapshot = Effect.fnUntraced(function* (ctx: Context) {
  const problemsOf = yield* problems(ctx)
  const status = yield* SubagentStatus.Service

  const handler: RpcHandlers<typeof Subagent.Rpc>["snapshot"] = Effect.fnUntraced(function* (input, call) {
    const found = yield* status.snapshot(input.sessionID)
    const wrong = found ? yield* problemsOf(found.sessions.map((each) => each.model)) : []
    if (found) return wrong.length > 0 ? { ...found, problems: wrong } : found
    const message = `Session not found: ${input.sessionID}. Pass the ID of any session in the tree.`
    return yield* Effect.fail(call.error("not_found", message, input))
  })
  return handler
})

/** The part of subagent state that belongs to a location: the RPC's method, and the hooks. */
export const Plugin = {
  id: "opencode.subagent.state",
  effect: Effect.fn("SubagentStatePlugin")(function* (ctx: Context) {
    const config = yield* Config.Service
    const registry = yield* RunRegistry.Service

    const definition = { ...Subagent.Rpc, methods: { snapshot: Subagent.Rpc.methods.snapshot } }
    yield* ctx.rpc.register(definition, { snapshot: yield* snapshot(ctx) }).pipe(Effect.orDie)

    yield* ctx.tool.hook("execute.before", (event) =>
      Effect.sync(() => {
        registry.feed(event.sessionID, { type: "call-noted", id: event.id, facts: { invocation: event } })
      }),
    )

    const configure = (sessionID: string) =>
      Effect.map(config.entries(), (entries) =>
        registry.feed(sessionID, {
          type: "configured",
          stallAfter: SubagentStallTimeout.resolve(entries) || undefined,
          settings: SubagentSettings.resolve(entries),
        }),
      )

    yield* ctx.session.hook("context", ({ sessionID, model, messages }) =>
      SessionObserver.guard(
        Effect.fnUntraced(function* () {
          const before = yield* configure(sessionID)
          registry.feed(sessionID, { type: "request", model: SubagentText.modelName(model) })
          if (SubagentEvents.isLastStep(messages)) registry.feed(sessionID, { type: "out-of-steps" })
          // A restart can resume only what the store knows of, so a run's first request waits for its records.
          if (before?.parentID && !before.run?.worked && registry.handling(sessionID))
            yield* Effect.timeoutOption(registry.handled(sessionID), "1 second")
        }),
      ),
    )
    // A run can begin with a compaction. This hook also runs for one in the background, so it is no request of the run.
    yield* ctx.session.hook("compaction", ({ sessionID }) => SessionObserver.guard(() => configure(sessionID)))
  }),
}
