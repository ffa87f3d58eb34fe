export * as SubagentCallInput from "./call-input.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Option, Predicate } from "effect"
import { Allow, parse } from "partial-json"

/** The arguments of a tool call, as far as the model wrote them. */
export interface Input {
  readonly values: Readonly<Record<string, unknown>>
  /** The argument whose value the model had not finished. */
  readonly open?: string
}

/**
 * Mends what a model gets wrong inside a string when no provider checks its JSON: a raw line break or tab, and a
 * backslash that escapes nothing. Without this, one of them would cost the whole argument.
 */
function mend(json: string): string {
  const place = { inString: false }
  return json.replace(/\\(?:["\\/bfnrt]|u[\da-fA-F]{4}|(?:u[\da-fA-F]{0,3})?$)|["\\\p{Cc}]/gu, (found, at: number) => {
    // The text ends within an escape.
    if (at + found.length === json.length && /^\\(u.{0,3})?$/.test(found)) return ""
    if (found === '"') place.inString = !place.inString
    return found === '"' || found.length > 1 || !place.inString ? found : JSON.stringify(found).slice(1, -1)
  })
}

function values(json: string, allowed: number) {
  const value: unknown = Option.getOrUndefined(Option.liftThrowable(parse)(json, allowed))
  return Predicate.isObject(value) ? value : {}
}

/**
 * Reads input that is whole, and valid but for raw control characters in its strings. A backslash that escapes nothing
 * is not guessed at, since in `C:\data\new` it would mean that the next one is no escape either.
 */
export function complete(text: string): Input["values"] | undefined {
  if (text.replace(/\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/g, "").includes("\\")) return undefined
  const value: unknown = Option.getOrUndefined(Option.liftThrowable(JSON.parse)(mend(text)))
  return Predicate.isObject(value) ? value : undefined
}

/** Reads raw input that may stop anywhere. What is not the start of a JSON object gives no arguments. */
export function fromText(text: string): Input {
  const json = mend(text)
  const whole = values(json, Allow.OBJ)
  // The parser trims its input, which would take the spaces off the end of an open string.
  const all = values(json.endsWith(" ") ? `${json.slice(0, -1)}\\u0020` : json, Allow.ALL)
  return { values: { ...all, ...whole }, open: Object.keys(all).find((key) => !Object.hasOwn(whole, key)) }
}

/** The input of a stored call. The store has none for a call that was cut, so that is read from `draft`. */
export function of(call: SessionMessage.AssistantTool, draft?: string): Input {
  const { input } = call.state
  if (draft && call.time.ran === undefined) return fromText(draft)
  return typeof input === "string" ? fromText(input) : { values: input }
}

/** An argument that is a string, unless it was cut: half a path names another file. */
export function whole(input: Input, key: string): string | undefined {
  const value = input.values[key]
  return typeof value === "string" && input.open !== key ? value : undefined
}
