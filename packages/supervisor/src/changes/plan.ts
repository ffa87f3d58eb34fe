export * as ChangesPlan from "./plan.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import { Effect } from "effect"
import { SessionObserver } from "../host/observer.js"
import { SubagentFamily } from "../store/family.js"

const PLAN = "plan"

/** Marks a request that only finds out what the root's rules say. */
const PROBE = "subagentPlanProbe"

/**
 * Puts a child's edits under the rules of its root while that is in plan mode. `building` has the root's own children
 * that were last prompted outside plan mode: their work goes on while the user plans something else.
 */
export const install = Effect.fnUntraced(function* (ctx: Context, building: Set<string>) {
  const family = yield* SubagentFamily.Service
  const planning = (rootID: string) => Effect.map(family.read(rootID), (root) => root?.agent === PLAN)

  yield* ctx.session.hook("prompt", ({ sessionID }) =>
    SessionObserver.guard(
      Effect.fnUntraced(function* () {
        const node = yield* family.get(sessionID)
        if (!node || node.parentID !== node.rootID) return
        if (yield* planning(node.rootID)) building.delete(sessionID)
        else building.add(sessionID)
      }),
    ),
  )

  yield* ctx.permission.hook("evaluate", (event) =>
    Effect.gen(function* () {
      const probe = event.metadata?.[PROBE] as { asks: boolean } | undefined
      if (probe) {
        probe.asks = event.effect === "ask"
        event.effect = "allow"
      }
      if (probe || event.action !== "edit") return
      const [rootID, topID] = [event.sessionID, ...(yield* family.ancestors(event.sessionID))].toReversed()
      if (!rootID || !topID || building.has(topID) || !(yield* planning(rootID))) return
      const rules = { asks: false }
      const request = { sessionID: rootID, action: "edit", resources: event.resources, metadata: { [PROBE]: rules } }
      const allowed = yield* Effect.isSuccess(ctx.permission.assert(request))
      if (rules.asks) event.effect = "ask"
      if (allowed) return
      event.effect = "deny"
      event.message =
        "Nothing was changed. The session that you work for is in plan mode, so you may not change files, by a command or otherwise. Describe the change in your answer."
    }),
  )
})
