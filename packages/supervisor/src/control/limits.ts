export * as SubagentLimitControl from "./limits.js"

import { Effect } from "effect"
import { Host } from "../host/host.js"
import type { Session } from "@opencode/schema/session"
import { SubagentBudget } from "../policy/budget.js"
import { SubagentSettings } from "../policy/settings.js"
import { SubagentFamily } from "../store/family.js"
import { refuse } from "./actor.js"
import { SubagentStop } from "./stop.js"

export const make = Effect.gen(function* () {
  const { config } = yield* Host.Location
  const family = yield* SubagentFamily.Service
  const stop = yield* SubagentStop.make

  return {
    /** Fails if the limits let no subagent start in this session's tree. */
    refuseLaunch: Effect.fnUntraced(function* (sessionID: string) {
      const settings = SubagentSettings.resolve(yield* config.entries())
      const treeCost = settings.limits.tree_cost === undefined ? 0 : yield* family.spent(sessionID)
      const refusal = SubagentBudget.refusal(settings, treeCost)
      if (refusal) return yield* refuse("denied", refusal)
    }),

    /** Stops a subagent and all below it as a cancel does, and has its parent told of the limit. */
    stopAtLimit: (sessionID: Session.ID, cause: SubagentBudget.Bound) =>
      stop.subtree({ by: "policy" }, sessionID, { reason: "limit", cause }),
  }
})
