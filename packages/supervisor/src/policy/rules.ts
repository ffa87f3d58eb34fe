export * as SubagentRules from "./rules.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import type { PermissionEvaluation } from "@opencode/plugin/effect/permission"
import { Effect } from "effect"
import { Host } from "../host/host.js"

// opencode has no call that only reads the user's permission rules. So a request is made with this mark, and our hook
// takes note of the verdict and lets it through.
const PROBE = "subagentRulesProbe"

type Verdict = PermissionEvaluation["effect"]
type Request = Pick<PermissionEvaluation, "sessionID" | "agent" | "action" | "resources">

export const register = Host.Location.use((ctx) =>
  ctx.permission.hook("evaluate", (event) =>
    Effect.sync(() => {
      const probe = event.metadata?.[PROBE] as { verdict: Verdict } | undefined
      if (!probe) return
      probe.verdict = event.effect
      // A later hook may be stricter, and must not make anybody be asked either.
      Object.defineProperty(event, "effect", {
        get: () => "allow",
        set(effect: Verdict) {
          probe.verdict = stricter(probe.verdict, effect)
        },
      })
    }),
  ),
)

/** What the rules say of a request. Nobody is asked. */
export const verdict = Effect.fnUntraced(function* (ctx: Pick<Context, "permission">, request: Request) {
  const probe: { verdict: Verdict } = { verdict: "ask" }
  const passed = yield* Effect.isSuccess(ctx.permission.assert({ ...request, metadata: { [PROBE]: probe } }))
  return passed ? probe.verdict : "deny"
})

export const stricter = (a: Verdict, b: Verdict): Verdict => (a === "allow" || b === "deny" ? b : a)
