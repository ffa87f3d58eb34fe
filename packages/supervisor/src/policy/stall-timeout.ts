export * as SubagentStallTimeout from "./stall-timeout.js"

import { Duration, Function, Schema } from "effect"
import type { Subagent } from "#api/subagent"
import type { ConfigEntry } from "#api/powers"
import { SubagentSetting } from "./setting.js"

const DEFAULT = Duration.minutes(5)

// A longer timer would overflow and fire at once.
const LONGEST_MS = 2 ** 31 - 1

/** The field of the `experimental` config. It takes anything, so that `problems` can say what is wrong with it. */
export const Field = Schema.optional(Schema.Unknown).annotate({
  description:
    'How long a subagent\'s model can send nothing before the subagent counts as stalled and its parent is told. Nothing is cancelled. Set to false to turn this off (default: "5 minutes")',
})

const Timeout = Schema.Union([SubagentSetting.Millis, Schema.Literal("Infinity").transform(false)]).annotate({
  expected: "a duration above zero, with one unit",
})

const written = (entries: readonly ConfigEntry[]) =>
  entries
    .map((entry) => (entry.type === "document" ? entry.info.experimental?.subagent_stall_timeout : undefined))
    .filter((value) => value !== undefined)

/** In milliseconds, or false when stalls are not detected. The nearest file with a valid value decides. */
export const resolve = Function.memoize((entries: readonly ConfigEntry[]): number | false => {
  const timeout = SubagentSetting.value(Timeout, written(entries)) ?? Duration.toMillis(DEFAULT)
  return timeout !== false && timeout <= LONGEST_MS && timeout
})

export function problems(entries: readonly ConfigEntry[]): Subagent.Problem[] {
  const last = entries.findLast((entry) => written([entry]).length > 0)
  const [place, name] =
    last?.type === "document" && last.options
      ? ["options", "stall_timeout"]
      : ["experimental", "subagent_stall_timeout"]
  return SubagentSetting.check(`${place}.${name}`, Timeout, written(entries).at(-1), `"${name}": "5 minutes"`)
}
