import { Option, Schema } from "effect"
import * as ConfigExperimental from "../../../schema/src/config/experimental.js"

type Document = Record<string, unknown>

const unsupportedExperimental = ["retired"]

const own = Object.hasOwn

function decodeEncoded<S extends Schema.Codec<unknown, unknown>>(
  field: S,
  written: unknown,
  at: string[],
  wrong: string[][],
) {
  const read = Schema.decodeUnknownOption(field)(written)
  if (Option.isNone(read)) wrong.push(at)
  return Option.getOrUndefined(read) as unknown
}

export function normalizeExperimental(experimental: Document, diagnostics: string[][]) {
  const result: Document = {}
  unsupportedExperimental.forEach((name) => own(experimental, name) && diagnostics.push([name]))
  result.subagent_depth = decodeEncoded(
    ConfigExperimental.Info.fields.subagent_depth,
    experimental.subagent_depth,
    [],
    diagnostics,
  )
  return result
}
