export * as SubagentProblems from "./problems.js"

import type { Model } from "@opencode/schema/model"
import { Effect } from "effect"
import type { Subagent } from "#api/subagent"
import type { ConfigEntry } from "#api/powers"
import { SubagentText } from "../text.js"
import { SubagentSettings } from "./settings.js"
import { SubagentStallTimeout } from "./stall-timeout.js"
import { SubagentStreamingSetting } from "./streaming-setting.js"

type Priced = Pick<Model.Info, "providerID" | "id" | "cost">

/**
 * Lists the settings that are wrong, and the cost settings that cannot work because a model has no price. `used` names
 * the models of the subagents, as `provider/model`. The catalog is read only if the user has set a cost.
 */
export const list = Effect.fnUntraced(function* (
  entries: readonly ConfigEntry[],
  used: ReadonlyArray<string | undefined>,
  catalog: Effect.Effect<readonly Priced[]>,
): Effect.fn.Return<readonly Subagent.Problem[]> {
  const settings = SubagentSettings.resolve(entries)
  const wrong = [
    ...settings.problems,
    ...SubagentStallTimeout.problems(entries),
    ...SubagentStreamingSetting.problems(entries),
  ]
  const keys = [
    settings.limits.cost && "limits.cost",
    settings.limits.tree_cost && "limits.tree_cost",
    settings.chosen.includes("cost") && "alerts.cost",
  ].flatMap((path) => (path ? [SubagentSettings.keyOf(settings, path)] : []))
  if (keys.length === 0 || used.length === 0) return wrong
  const free = (yield* catalog)
    .filter((model) => !model.cost.some((price) => price.input > 0 || price.output > 0))
    .map(SubagentText.modelName)
    .filter((name) => used.includes(name))
  if (free.length === 0) return wrong
  const advice = `Give the model a price in its provider's config, such as "cost": { "input": 3, "output": 15 }, or set "steps".`
  const message = (key: string) => `${key} does not count ${free.join(", ")}, which has no price. ${advice}`
  return [...wrong, ...keys.map((key) => ({ key, message: message(key), refuses: false }))]
})
