export * as ChangesPlan from "./plan.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import { Effect } from "effect"
import { SubagentSender } from "../delivery/sender.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentRules } from "../policy/rules.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentFamily } from "../store/family.js"

const PLAN = "plan"

/**
 * Puts a child's edits and commands under the rules of its root while that is in plan mode. `building` has the root's own children
 * that were last prompted outside plan mode: their work goes on while the user plans something else.
 */
export const install = Effect.fnUntraced(function* (ctx: Context, building: Set<string>) {
  const family = yield* SubagentFamily.Service
  const registry = yield* RunRegistry.Service
  const byDefault = Effect.map(Effect.orDie(Effect.suspend(ctx.agent.list)), ({ data }) => data[0]?.id)
  const planning = Effect.fnUntraced(function* (rootID: string) {
    return ((yield* family.read(rootID))?.agent ?? (yield* byDefault)) === PLAN
  })

  yield* ctx.session.hook("prompt", ({ sessionID, metadata }) =>
    SessionObserver.guard(
      Effect.fnUntraced(function* () {
        const node = yield* family.get(sessionID)
        if (!node || node.parentID !== node.rootID) return
        // An answer to its question, or a person's remedy, is no new task from the root.
        const person = SubagentSender.ofPerson(metadata)
        const goesOn = registry.get(sessionID)?.run?.question || person
        if (building.has(person?.forkedFrom ?? "") || !(yield* planning(node.rootID))) building.add(sessionID)
        else if (!goesOn) building.delete(sessionID)
      }),
    ),
  )

  yield* ctx.permission.hook("evaluate", (event) =>
    Effect.gen(function* () {
      const { action, resources } = event
      if (action !== "edit" && action !== "shell") return
      const [rootID, topID] = [event.sessionID, ...(yield* family.ancestors(event.sessionID))].toReversed()
      if (!rootID || !topID || building.has(topID) || !(yield* planning(rootID))) return
      const rules = yield* SubagentRules.verdict(ctx, { sessionID: rootID, action, resources })
      event.effect = SubagentRules.stricter(event.effect, rules)
      if (rules !== "deny") return
      event.message =
        "Nothing was changed. The session that you work for is in plan mode, so you may not change files, by a command or otherwise. Describe the change in your answer."
    }),
  )
})
