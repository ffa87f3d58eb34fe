import { Effect } from "effect"
import { SubagentWiring } from "#core/subagent/wiring"

/** The host's function that lists its built-in plugins. */
export type List = () => Effect.Effect<{ readonly pre: readonly unknown[] }, never, unknown>

/** Has it list those too that an amendment of the supervisor adds with `SubagentWiring.plugin`. */
export const withOurs =
  (list: List): List =>
  () =>
    Effect.zipWith(list(), SubagentWiring.Plugins, (theirs, ours) => ({ ...theirs, pre: [...theirs.pre, ...ours] }))

/** The node that runs the built-in plugins. What it depends on is what they are given. */
export const supervisor = "plugin-supervisor"
