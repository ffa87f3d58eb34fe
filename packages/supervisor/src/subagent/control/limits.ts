export * as SubagentLimitControl from "./limits.js"

import { Effect } from "effect"
import { Config } from "#host/config"
import type { Session } from "#host/session"
import { SubagentBudget } from "../policy/budget.js"
import { SubagentSettings } from "../policy/settings.js"
import { SubagentSpending } from "../store/spending.js"
import { refuse } from "./actor.js"
import { SubagentStop } from "./stop.js"

export const make = Effect.gen(function* () {
  const config = yield* Config.Service
  const spending = yield* SubagentSpending.Service
  const stop = yield* SubagentStop.make

  return {
    /** Fails if the limits let no subagent start in this session's tree. */
    refuseLaunch: Effect.fnUntraced(function* (sessionID: string) {
      const settings = SubagentSettings.resolve(yield* config.entries())
      const treeCost = settings.limits.tree_cost === undefined ? 0 : yield* spending.ofTree(sessionID)
      const refusal = SubagentBudget.refusal(settings, treeCost)
      if (refusal) return yield* refuse("denied", refusal)
    }),

    /** Stops a subagent and all below it as a cancel does, and has its parent told of the limit. */
    stopAtLimit: (sessionID: Session.ID, cause: SubagentBudget.Cap) =>
      stop.subtree({ by: "policy" }, sessionID, { reason: "limit", cause }),
  }
})
