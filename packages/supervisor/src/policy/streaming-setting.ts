export * as SubagentStreamingSetting from "./streaming-setting.js"

import type { Model } from "@opencode/schema/model"
import { Function, Predicate, Schema, SchemaGetter } from "effect"
import type { Subagent } from "#api/subagent"
import type { ConfigEntry } from "#api/powers"
import { SubagentText } from "../text.js"
import { SubagentSetting } from "./setting.js"

/** The key in the `settings` of a provider, a model or a variant that says whether a subagent asks to stream tool input. */
export const KEY = "subagentToolStreaming"

/** A gateway may call a model by its short name alone. */
const CLAUDE = /claude|(?<![a-z])(opus|sonnet|haiku)(?![a-z])/i

const path = (providerID: string, modelID?: string, variant?: string) =>
  ["providers", providerID, modelID && `models.${modelID}`, variant && `variants.${variant}`, "settings", KEY]
    .filter(Boolean)
    .join(".")

/** What the files say, by path. The nearest file wins. */
const written = Function.memoize((entries: readonly ConfigEntry[]) => {
  const providers = entries.flatMap((entry) =>
    Object.entries((entry.type === "document" && entry.info.providers) || {}),
  )
  const places = providers.flatMap(([providerID, provider]) => [
    [path(providerID), provider.settings?.[KEY]] as const,
    ...Object.entries(provider.models ?? {}).flatMap(([modelID, model]) => [
      [path(providerID, modelID), model.settings?.[KEY]] as const,
      ...(model.variants ?? []).map(({ id, settings }) => [path(providerID, modelID, id), settings?.[KEY]] as const),
    ]),
  ])
  return new Map(places.filter(([, value]) => Predicate.isNotNullish(value)))
})

const word = <const T extends boolean>(pattern: RegExp, meaning: T) =>
  Schema.String.check(Schema.isPattern(pattern)).pipe(
    Schema.decodeTo(Schema.Literal(meaning), { decode: SchemaGetter.succeed(meaning), encode: SchemaGetter.String() }),
  )

const Switch = Schema.Union([
  SubagentSetting.On,
  Schema.BooleanFromBit,
  word(/^(true|on|yes|1)$/i, true),
  word(/^(false|off|no|0)$/i, false),
]).annotate({ expected: "true" })

/**
 * Whether a subagent on this model asks. A provider's setting is about its Claudes alone, and a model's own setting
 * holds whatever its name. `upstreamID` is the ID that the provider knows the model by.
 */
export function resolve(entries: readonly ConfigEntry[], ref: Model.Ref, upstreamID: string): boolean {
  const values = written(entries)
  const at = (modelID?: string, variant?: string) =>
    SubagentSetting.value(Switch, [values.get(path(ref.providerID, modelID, variant))].filter(Predicate.isNotUndefined))
  return at(ref.id, ref.variant) ?? at(ref.id) ?? (at() !== false && CLAUDE.test(`${ref.id} ${upstreamID}`))
}

export const problems = (entries: readonly ConfigEntry[]): Subagent.Problem[] =>
  [...written(entries)].flatMap(([place, input]) =>
    SubagentSetting.check(SubagentText.excerpt(place, 200), Switch, input, `"${KEY}": true`),
  )
