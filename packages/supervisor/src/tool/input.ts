export * as SuperviseInput from "./input.js"

import { Equal, Option, Schema } from "effect"
import { SubagentContract } from "../subagent-contract.js"
import { SubagentText } from "../text.js"

const described = <S extends Schema.Top>(schema: S, description: string) => schema.annotate({ description })

export const { SessionID, Cursor, Full, Limit } = SubagentContract
export const Model = Schema.optionalKey(described(Schema.String, "providerID/modelID, if its own cannot go on"))
export const Check = Schema.optionalKey(
  described(
    Schema.String,
    "Always give one when you ask for a file or a fix: a shell command that exits 0 only if the task is done, such as `test -s out.md` or the tests. If it fails, the subagent goes on",
  ),
)
export const Timeout = Schema.optionalKey(described(Schema.Finite, "Milliseconds, after which you get its work so far"))
export const Worktree = Schema.optionalKey(described(Schema.Boolean, "Isolate its edits until you apply them"))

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

// The schema refuses a number beyond the safe integers, though a model clearly means "the most" by it.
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
  replace: flag,
  worktree: flag,
  action: word,
  limit: amount,
  timeout: amount,
}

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

const spelling = (name: string) => name.toLowerCase().replace(/[-_]/g, "")
const singular = (name: string) => spelling(name).replace(/s$/, "")

/**
 * Finds the arguments that opencode would drop because it does not know their names. `respelt` has those that are one
 * of `names` in another spelling, such as `session_id`. `unknown` names the rest, and any second spelling of an
 * argument that gives it another value.
 */
export function sort(sent: object, names: readonly string[]) {
  const given = Object.entries(normalize(sent))
  const exact = new Map(given.filter(([key]) => names.includes(key)))
  const respelt = new Map<string, unknown>()
  const unknown: string[] = []
  for (const [key, raw] of given.filter(([key]) => !names.includes(key))) {
    const name =
      names.find((each) => spelling(each) === spelling(key)) ?? names.find((each) => singular(each) === singular(key))
    const value = name === undefined ? raw : normalize({ [name]: raw })[name]
    if (value === undefined || (Array.isArray(value) && value.length === 0)) continue
    const other = name === undefined ? undefined : (exact.get(name) ?? respelt.get(name))
    if (name !== undefined && other === undefined) respelt.set(name, value)
    else if (!Equal.equals(other, value)) unknown.push(key)
  }
  return { respelt: Object.fromEntries(respelt), unknown }
}

// Arguments that came as one JSON string are recorded under `value`, though opencode parses them for the tool.
const decodeWrapped = Schema.decodeUnknownOption(
  Schema.Struct({ value: Schema.fromJsonString(Schema.Record(Schema.String, Schema.Unknown)) }),
)

/** Does what `sort` does, and words the unknown arguments as one line that is short enough to go above a full page. */
export function review(tool: string, sent: object, names: readonly string[]) {
  const wrapped = Object.keys(sent).length === 1 ? Option.getOrUndefined(decodeWrapped(sent)) : undefined
  const { respelt, unknown } = sort(wrapped?.value ?? sent, names)
  if (unknown.length === 0) return { respelt }
  const listed = SubagentText.excerpt(unknown.map((name) => SubagentText.quote(name, 40)).join(", "), 120)
  return { respelt, complaint: `${tool} has no argument ${listed}; it takes ${names.join(", ")}.` }
}
