export * as SubagentStallTimeout from "./stall-timeout.js"

import { Duration, Option, Predicate, Schema } from "effect"
import type { Config } from "#host/config"
import { SubagentSettings } from "./settings.js"

const KEY = "subagent_stall_timeout"
const DEFAULT = Duration.minutes(5)

const Timeout = Schema.Union([Schema.DurationFromString, Schema.Literal(false)])

/** The field of the `experimental` config. */
export const Field = Schema.optional(Timeout).annotate({
  description:
    'How long a subagent\'s model can send nothing before the subagent counts as stalled and its parent is told. Nothing is cancelled. Set to false to turn this off (default: "5 minutes")',
})

export interface Diagnostic {
  readonly kind: "invalid"
  readonly path: readonly string[]
  readonly message: string
}

/** Copies the key from a config document to its normalized form. A bad value is reported and left out. */
export function normalize(
  input: Record<string, unknown>,
  output: Record<string, unknown>,
  diagnostics: Pick<Diagnostic[], "push">,
): void {
  if (!Predicate.hasProperty(input.experimental, KEY)) return
  const written = input.experimental[KEY]
  const typed = Option.isNone(Schema.decodeUnknownOption(Timeout)(written)) && SubagentSettings.millis(written)
  const value = typed ? `${typed} millis` : written
  const decoded = Option.getOrUndefined(Schema.decodeUnknownOption(Timeout)(value))
  if (decoded === false || (decoded && Duration.toMillis(decoded) > 0)) {
    output.experimental = { ...(Predicate.isObject(output.experimental) ? output.experimental : {}), [KEY]: value }
    return
  }
  diagnostics.push({
    kind: "invalid",
    path: ["experimental", KEY],
    message: `skipped ${KEY}: use a duration above zero, such as "5 minutes", or false`,
  })
}

// A longer timer would overflow and fire at once.
const LONGEST_MS = 2 ** 31 - 1

/** In milliseconds, or false when stalls are not detected. */
export function resolve(entries: readonly Config.Entry[]): number | false {
  const values = entries.map((entry) => (entry.type === "document" ? entry.info.experimental?.[KEY] : undefined))
  const timeout = values.findLast(Predicate.isNotUndefined) ?? DEFAULT
  return timeout !== false && Duration.toMillis(timeout) <= LONGEST_MS && Duration.toMillis(timeout)
}
