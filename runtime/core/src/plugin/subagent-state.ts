export * as SubagentStatePlugin from "./subagent-state.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import { Effect } from "effect"
import { Subagent } from "#api/subagent"
import { Config } from "#host/config"
import { SessionObserver } from "../session/observer.js"
import { SubagentActivity } from "../subagent/activity.js"
import { SubagentStallTimeout } from "../subagent/policy/stall-timeout.js"
import { SubagentStatus } from "../subagent/read/status.js"

/** The part of subagent state that belongs to a location: the RPC's method, and the hooks. */
export const Plugin = {
  id: "opencode.subagent.state",
  effect: Effect.fn("SubagentStatePlugin")(function* (ctx: Context) {
    const config = yield* Config.Service
    const activity = yield* SubagentActivity.Service
    const status = yield* SubagentStatus.Service

    yield* ctx.rpc
      .register(Subagent.Rpc, {
        snapshot: Effect.fnUntraced(function* (input, call) {
          const snapshot = yield* status.snapshot(input.sessionID)
          if (snapshot) return snapshot
          const message = `Session not found: ${input.sessionID}. Pass the ID of any session in the tree.`
          return yield* Effect.fail(call.error("not_found", message, input))
        }),
      })
      .pipe(Effect.orDie)

    yield* ctx.tool.hook("execute.before", (event) =>
      Effect.sync(() => {
        const call = activity.get(event.sessionID)?.run?.calls.get(event.id)
        if (call) call.invocation = event
      }),
    )

    yield* ctx.session.hook("context", (event) =>
      SessionObserver.guard(() =>
        Effect.flatMap(config.entries(), (entries) =>
          activity.request(event.sessionID, SubagentStallTimeout.resolve(entries)),
        ),
      ),
    )
  }),
}
