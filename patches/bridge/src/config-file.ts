export * as SubagentConfigFile from "./config-file.js"

import { Effect, Predicate, Struct } from "effect"
import type { Subagent } from "#api/subagent"
import { SubagentText } from "#core/text"
import { SubagentSetting } from "#core/policy/setting"
import { SubagentSettings } from "#core/policy/settings"
import { SubagentStreamingSetting } from "#core/policy/streaming-setting"

// opencode skips a config file that has a syntax error, and drops keys that it does not know. It only logs either, so
// our settings would be lost unannounced, and subagents would run without their limits.

/** opencode's reader of one file, which gives nothing for a file that it skips. */
export type Load<Info> = (text: string, source: string) => Effect.Effect<Info | undefined>

/** opencode's parser of JSON with comments. It notes each error, and gives what it could read in spite of them. */
export type Parse = (text: string, errors: Array<{ offset: number }>, options: { allowTrailingComma: true }) => unknown

const OURS = new RegExp(`sub[-_]?agents?[-_.]?(superv|stall)|${SubagentStreamingSetting.KEY}`, "i")

const record = (value: unknown) => (Predicate.isObject(value) ? value : {})

const problem = (key: string, fault: string, lost: string) =>
  SubagentSetting.problem(key, fault, /\blimits\b/i.test(lost))

/** The problem of a file that opencode skipped, if it has any of our settings. */
function skipped(text: string, source: string, offset: number | undefined): Subagent.Problem[] {
  // opencode reads every file as UTF-8, which leaves a zero beside each letter of a file in UTF-16.
  const letters = text.replaceAll("\0", "")
  if (!OURS.test(letters)) return []
  const lines = text.slice(0, offset).split(/\r\n?|\n/)
  const place = `at line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`
  const syntax = offset === undefined ? "is not a valid config, as the log explains" : `has a syntax error ${place}`
  const fault = letters === text ? syntax : "is not saved as UTF-8"
  return [problem(source, `${source} ${fault}, so opencode skips all of it`, letters)]
}

/** Our keys that are misspelt, outside `experimental`, or in a block that a second `experimental` replaces. */
function misplaced(text: string, source: string, parse: Parse): Subagent.Problem[] {
  const numbered = text.replace(/(?<!\\)"experimental"/g, (_, at: number) => `"experimental ${at}"`)
  const top = Object.entries(record(parse(numbered, [], { allowTrailingComma: true })))
  const blocks = top.filter(([key]) => key.startsWith("experimental ")).map(([, block]) => record(block))
  const last = blocks.pop() ?? {}
  const report = (entries: Array<[string, unknown]>, prefix: string, fault: string) =>
    entries
      .filter(([name]) => OURS.test(name))
      .map(([name, value]) => {
        const key = SubagentText.inert(SubagentText.excerpt(prefix + name, 120))
        return problem(key, `${key} in ${source} ${fault}`, JSON.stringify([name, value]))
      })
  const others = top.filter(([key]) => !key.startsWith("experimental "))
  const unknown = `is not a setting. Write ${SubagentSettings.KEYS.join(" and ")} inside "experimental", and ${SubagentStreamingSetting.KEY} inside a provider's "settings"`
  const replaced = 'is replaced by a second "experimental" block. Join the two'
  return [
    ...report(others, "", unknown),
    ...others.flatMap(([key, value]) =>
      report(Object.entries(Struct.pick(record(value), SubagentSettings.KEYS)), `${key}.`, unknown),
    ),
    ...report(Object.entries(Struct.omit(last, SubagentSettings.KEYS)), "experimental.", unknown),
    ...report(blocks.flatMap(Object.entries), "experimental.", replaced),
  ]
}

/** Reads a file as opencode does, and adds its problems to its settings for supervision, where `resolve` finds them. */
export const reporting = <Info>(load: Load<Info>, parse: Parse): Load<Info> =>
  Effect.fnUntraced(function* (text, source) {
    const info = yield* load(text, source)
    const errors: Array<{ offset: number }> = []
    const input = record(parse(text, errors, { allowTrailingComma: true }))
    const problems = info ? misplaced(text, source, parse) : skipped(text, source, errors[0]?.offset)
    if (problems.length === 0) return info
    const experimental = record(input.experimental)
    const kept = info ? record(experimental.subagent_supervision) : {}
    const ours = { subagent_supervision: { ...kept, [SubagentSettings.FILE_PROBLEMS]: problems } }
    const document = info ? { ...input, experimental: { ...experimental, ...ours } } : { experimental: ours }
    return yield* load(JSON.stringify(document), source)
  })
