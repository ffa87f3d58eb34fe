export * as SubagentStreamingSetting from "./streaming-setting.js"

import { Predicate } from "effect"
import type { Subagent } from "#api/subagent"
import type { Config } from "#host/config"
import { SubagentText } from "../text.js"
import { SubagentSettings } from "./settings.js"

/** The key in a provider's `settings` that says whether a subagent asks Claude to stream tool input. */
export const KEY = "subagentToolStreaming"

const providers = (entries: readonly Config.Entry[]) =>
  entries.map((entry) => (entry.type === "document" && entry.info.providers) || {})

const written = (entries: readonly Config.Entry[], providerID: string) =>
  providers(entries)
    .map((each) => each[providerID]?.settings?.[KEY])
    .findLast(Predicate.isNotNullish)

/** What the user has set for a provider, if it is valid. `{env:NAME}` in a config gives a string. */
export function resolve(entries: readonly Config.Entry[], providerID: string): boolean | undefined {
  const word = JSON.stringify(written(entries, providerID)) ?? ""
  if (/^"?(true|on|yes|1)"?$/i.test(word)) return true
  return /^"?(false|off|no|0)"?$/i.test(word) ? false : undefined
}

export const problems = (entries: readonly Config.Entry[]): Subagent.Problem[] =>
  [...new Set(providers(entries).flatMap(Object.keys))].flatMap((providerID) => {
    const value = written(entries, providerID)
    if (value === undefined || resolve(entries, providerID) !== undefined) return []
    const key = `providers.${SubagentText.excerpt(providerID, 60)}.settings.${KEY}`
    const message = `${key} ${SubagentSettings.mismatch(value, "true", `"${KEY}": true`)}. It is ignored.`
    return [{ key, message, refuses: false }]
  })
