export * as SuperviseInput from "./input.js"

import { Option, Schema } from "effect"

const described = <S extends Schema.Top>(schema: S, description: string) => schema.annotate({ description })

export const SessionID = described(Schema.String, "A subagent's session ID")
export const Cursor = Schema.optionalKey(described(Schema.String, "From the last line of the page before"))
export const Full = Schema.optionalKey(described(Schema.Boolean, "Whole tool outputs, not excerpts"))
export const Model = Schema.optionalKey(described(Schema.String, "providerID/modelID, if its own cannot go on"))
export const Limit = (description: string) =>
  Schema.optionalKey(described(Schema.Int.check(Schema.isGreaterThanOrEqualTo(1)), description))

const token = (value: unknown) => (typeof value === "string" ? value.replace(/^[\s"'`]+|[\s"'`]+$/g, "") : value)
const decodeList = Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Array(Schema.Unknown)))

function tokens(value: unknown): unknown {
  const items = typeof value === "string" ? Option.getOrElse(decodeList(value), () => [value]) : value
  if (!Array.isArray(items)) return items
  // opencode's own repair comes first, and makes a list of one item out of "a,b".
  const split = items.flatMap((item: unknown) => (typeof item === "string" ? item.split(",") : [item]))
  const present = split.map(token).filter((item) => item !== "" && item !== null)
  return present.length > 0 ? present : null
}

const word = (value: unknown) => (typeof value === "string" ? String(token(value)).toLowerCase() : value)

const flag = (value: unknown) => (word(value) === "true" ? true : word(value) === "false" ? false : word(value))

// Beyond the safe integers a number is no integer to the schema, though its meaning is clear.
const amount = (value: unknown) => {
  const number = typeof value === "string" && value.trim() !== "" ? Number(token(value)) : value
  return typeof number === "number" && !Number.isNaN(number) ? Math.min(number, Number.MAX_SAFE_INTEGER) : token(value)
}

const CLEAN: Readonly<Record<string, (value: unknown) => unknown>> = {
  sessionID: token,
  inboxID: token,
  before: token,
  model: token,
  sessionIDs: tokens,
  cursor: (value) => token(typeof value === "string" ? value.replace(/^\s*next cursor:/, "") : value),
  query: (value) => (typeof value === "number" ? String(value) : value),
  delivery: word,
  until: word,
  full: flag,
  background: flag,
  limit: amount,
  timeout: amount,
}

const spelling = (name: string) => name.toLowerCase().replace(/[-_]|s$/g, "")

/**
 * The arguments of `sent` that are one of `names` in another spelling. opencode drops an argument that it does not
 * know, which would turn a cancel with `inbox_id` into a cancel of everything.
 */
export const misspelt = (sent: object, names: readonly string[]): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries(sent).flatMap(([key, value]) =>
      names.filter((name) => name !== key && spelling(name) === spelling(key)).map((name) => [name, value]),
    ),
  )

/** Undoes what models add to an argument: quotes and spaces round an ID, and `""` or `null` for one left out. */
export function normalize(input: object): Record<string, unknown> {
  const cleaned = Object.entries(input).map(
    ([key, value]) => [key, Object.hasOwn(CLEAN, key) ? CLEAN[key]?.(value) : value] as const,
  )
  return Object.fromEntries(
    cleaned.filter(
      ([, value]) => value !== null && value !== undefined && !(typeof value === "string" && value.trim() === ""),
    ),
  )
}
