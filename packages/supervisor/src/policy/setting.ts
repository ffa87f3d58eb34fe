export * as SubagentSetting from "./setting.js"

import { Duration, Option, Schema, SchemaGetter } from "effect"
import ms from "ms"
import type { Subagent } from "#api/subagent"
import { SubagentText } from "../text.js"

// `{env:NAME}` in a config file always gives a string, so a number or a switch may be written as one.
export const On = Schema.Literals([true, "true"]).transform([true, true])
export const Off = Schema.Literals([false, "false"]).transform([false, false])
export const Numeric = Schema.Union([
  Schema.Finite,
  Schema.String.check(Schema.isPattern(/^\s*\d*\.?\d+\s*$/)).pipe(Schema.decodeTo(Schema.FiniteFromString)),
])

/** A duration in milliseconds, from Effect's spelling, such as "200 millis", or a short one, such as "1.5h". */
export const Millis = Schema.String.check(Schema.isPattern(/[a-z]\s*$/i))
  .pipe(
    Schema.decodeTo(Schema.Finite.check(Schema.isGreaterThan(0)), {
      decode: SchemaGetter.transform((input: string) => {
        const text = input.normalize("NFKC").trim()
        const duration = Schema.decodeOption(Schema.DurationFromString)(text)
        return Option.isSome(duration) ? Duration.toMillis(duration.value) : ms(text as ms.StringValue)
      }),
      encode: SchemaGetter.transform((millis: number) => `${millis}ms`),
    }),
  )
  .annotate({ expected: "a duration above zero, with one unit" })

/** The value of a setting, given what each file says, the nearest last. A wrong value is passed over. */
export const value = <T>(schema: Schema.Decoder<T>, written: readonly unknown[]): T | false | undefined =>
  written.flatMap((input) => Option.toArray(Schema.decodeUnknownOption(Schema.Union([Off, schema]))(input))).at(-1)

/** `fault` is the sentence that says what is wrong. */
export function problem(key: string, fault: string, refuses = false): Subagent.Problem {
  const effect = refuses ? "No subagent starts until this is corrected." : "It is ignored."
  return { key, message: `${SubagentText.inert(fault)}. ${effect}`, refuses }
}

/** The problem of a value that its schema does not take. The schema's `expected` says what it does take. */
export function check(key: string, schema: Schema.Decoder<unknown>, input: unknown, example: string, refuses = false) {
  if (input === undefined || value(schema, [input]) !== undefined) return []
  const shown = SubagentText.excerpt(JSON.stringify(input), 60)
  const expected = Schema.resolveAnnotations(schema)?.expected
  return [problem(key, `${key} is ${shown}, but must be ${expected}, or false. Write, say, ${example}`, refuses)]
}
