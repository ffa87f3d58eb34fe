export * as SubagentStallTimeout from "./stall-timeout.js"

import { Duration, Option, Schema } from "effect"
import type { Subagent } from "#api/subagent"
import type { Config } from "#host/config"
import { SubagentSettings } from "./settings.js"

const KEY = "experimental.subagent_stall_timeout"
const DEFAULT = Duration.minutes(5)

// A longer timer would overflow and fire at once.
const LONGEST_MS = 2 ** 31 - 1

/** The field of the `experimental` config. It takes anything, so that `problems` can say what is wrong with it. */
export const Field = Schema.optional(Schema.Unknown).annotate({
  description:
    'How long a subagent\'s model can send nothing before the subagent counts as stalled and its parent is told. Nothing is cancelled. Set to false to turn this off (default: "5 minutes")',
})

const decode = Schema.decodeUnknownOption(Schema.DurationFromString)

/** Takes Effect's spellings, such as "200 millis", beside those of the other settings. A wrong value is undefined. */
function read(input: unknown): number | false | undefined {
  if (input === false) return false
  const millis = Option.getOrUndefined(Option.map(decode(input), Duration.toMillis)) ?? SubagentSettings.millis(input)
  return millis !== undefined && millis > 0 ? millis : undefined
}

const written = (entries: readonly Config.Entry[]) =>
  entries
    .map((entry) => (entry.type === "document" ? entry.info.experimental?.subagent_stall_timeout : undefined))
    .filter((value) => value !== undefined)

/** In milliseconds, or false when stalls are not detected. The nearest file with a valid value decides. */
export function resolve(entries: readonly Config.Entry[]): number | false {
  const values = written(entries).map(read)
  const timeout = values.findLast((value) => value !== undefined) ?? Duration.toMillis(DEFAULT)
  return timeout !== false && timeout <= LONGEST_MS && timeout
}

export function problems(entries: readonly Config.Entry[]): Subagent.Problem[] {
  const nearest = written(entries).at(-1)
  if (nearest === undefined || read(nearest) !== undefined) return []
  const example = '"subagent_stall_timeout": "5 minutes"'
  const message = `${KEY} ${SubagentSettings.mismatch(nearest, SubagentSettings.DURATION, example)}. It is ignored.`
  return [{ key: KEY, message, refuses: false }]
}
