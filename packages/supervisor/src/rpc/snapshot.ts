export * as SubagentSnapshot from "./snapshot.js"

import type { RpcHandlers } from "@opencode/plugin/effect/rpc"
import { Effect } from "effect"
import { Subagent } from "#api/subagent"
import { Host } from "../host/host.js"
import { SubagentProblems } from "../policy/problems.js"
import { SubagentStatus } from "../read/status.js"

/** Makes the function that lists what is wrong with this location's settings, for subagents on the given models. */
export const problems = Effect.map(Host.Location, (ctx) => {
  const catalog = Effect.suspend(() => ctx.model.list()).pipe(
    Effect.map((models) => models.data),
    Effect.orElseSucceed(() => []),
  )
  return (used: ReadonlyArray<string | undefined>) =>
    Effect.flatMap(ctx.config.entries(), (entries) => SubagentProblems.list(entries, used, catalog))
})

export const handler = Effect.zipWith(
  problems,
  SubagentStatus.make,
  (problemsOf, status): RpcHandlers<typeof Subagent.Rpc>["snapshot"] =>
    Effect.fnUntraced(function* (input, call) {
      const found = yield* status.snapshot(input.sessionID)
      const wrong = found ? yield* problemsOf(found.sessions.map((each) => each.model)) : []
      if (found) return wrong.length > 0 ? { ...found, problems: wrong } : found
      const message = `Session not found: ${input.sessionID}. Pass the ID of any session in the tree.`
      return yield* Effect.fail(call.error("not_found", message, input))
    }),
)

/** Serves the one method that stays when the tools are turned off. */
export const register = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const definition = { ...Subagent.Rpc, methods: { snapshot: Subagent.Rpc.methods.snapshot } }
  yield* ctx.rpc.register(definition, { snapshot: yield* handler }).pipe(Effect.orDie)
})
