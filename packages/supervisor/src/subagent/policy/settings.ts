export * as SubagentSettings from "./settings.js"

import { Function, Predicate, Schema } from "effect"
import ms from "ms"
import { Subagent } from "#api/subagent"
import type { Config } from "#host/config"
import { SubagentText } from "../text.js"

const KEY = "subagent_supervision"
/** Our keys in the `experimental` config. */
export const KEYS = [KEY, "subagent_stall_timeout"]
/** Under this key of our block, `SubagentConfigFile` lists what is wrong with the file itself. */
export const FILE_PROBLEMS = "$problems"

/** The field of the `experimental` config. It takes anything, so that `resolve` can say what is wrong with it. */
export const Field = Schema.optional(Schema.Unknown).annotate({
  description:
    'Alerts, limits and rescue for subagents, such as { "alerts": { "slow": "10 minutes" }, "limits": { "running": 8, "cost": 10 }, "rescue": { "attempts": 2 }, "hold_parent": true }',
})

/** How many of a run's latest calls are searched for a loop. */
export const LOOP_WINDOW = 20

export type Threshold = "looping" | "slow" | "retrying" | "unanswered" | "steps" | "cost"
export type Limit = "running" | "duration" | "steps" | "cost" | "tree_cost"

/** Durations are in milliseconds and costs in dollars. What is turned off is undefined. */
export interface Info {
  readonly alerts: Readonly<Partial<Record<Threshold, number>>>
  /** The thresholds that the user set, as opposed to the defaults. */
  readonly chosen: readonly Threshold[]
  readonly limits: Readonly<Partial<Record<Limit, number>>>
  readonly rescue?: { readonly attempts: number; readonly models: readonly string[] }
  readonly holdParent: boolean
  /** opencode's own `tool_output`, if the user has set it. */
  readonly room?: Partial<SubagentText.Size>
  readonly problems: readonly Subagent.Problem[]
}

type Value = number | boolean | readonly string[]

interface Kind {
  readonly expected: string
  readonly read: (input: unknown) => Value | undefined
}

// `{env:NAME}` in a config file always gives a string.
const numeric = (expected: string, valid: (value: number) => boolean): Kind => ({
  expected,
  read: (input) => {
    const value = typeof input === "string" && /^\s*\d*\.?\d+\s*$/.test(input) ? Number(input) : input
    return typeof value === "number" && Number.isFinite(value) && valid(value) ? value : undefined
  },
})

const count = numeric("a whole number above zero", (value) => Number.isInteger(value) && value > 0)
const dollars = numeric("a number of dollars above zero", (value) => value > 0)
const repeats = numeric(
  `a whole number from 2 to ${LOOP_WINDOW}`,
  (value) => Number.isInteger(value) && value >= 2 && value <= LOOP_WINDOW,
)

/** A duration as people type it, in milliseconds. */
export function millis(input: unknown): number | undefined {
  const text = typeof input === "string" ? input.normalize("NFKC").trim() : ""
  // The library takes a bare number for milliseconds, which nobody means.
  const value = /[a-z]$/i.test(text) ? ms(text as ms.StringValue) : 0
  return value > 0 ? value : undefined
}

export const DURATION = "a duration above zero, with one unit"

const duration: Kind = { expected: DURATION, read: millis }
const models: Kind = {
  expected: 'a list of "provider/model" names',
  read: (input) => {
    const names = [input].flat()
    return names.every((name) => typeof name === "string" && /^[^/\s]+\/\S+$/.test(name))
      ? names.map(String)
      : undefined
  },
}
const flag: Kind = { expected: "true", read: (input) => input === true || undefined }

/** Every setting, with an example. It is the default too, except for a limit and `rescue.models`. */
export const SETTINGS = new Map<string, readonly [Kind, unknown]>([
  /** How many of the last 20 calls must have the same tool, input and result. */
  ["alerts.looping", [repeats, 5]],
  /** How long one step, with its tool calls, may take. */
  ["alerts.slow", [duration, "10 minutes"]],
  /** How long provider errors may go on. */
  ["alerts.retrying", [duration, "3 minutes"]],
  /** How long an ask may stay open. */
  ["alerts.unanswered", [duration, "5 minutes"]],
  /** The steps after which a run is `spending`, and again at each doubling. */
  ["alerts.steps", [count, 150]],
  /** The same in dollars. */
  ["alerts.cost", [dollars, 5]],
  /** How many subagents of one root work at once. */
  ["limits.running", [count, 8]],
  /** The time of one task, without time in the queue or in an ask. */
  ["limits.duration", [duration, "30 minutes"]],
  /** The steps of one task. */
  ["limits.steps", [count, 300]],
  /** The dollars of one task, without its own subagents'. */
  ["limits.cost", [dollars, 10]],
  /** The dollars of all subagents of one root, deleted ones included. */
  ["limits.tree_cost", [dollars, 50]],
  /** How often a task is rescued automatically. */
  ["rescue.attempts", [numeric("a whole number", (value) => Number.isInteger(value) && value >= 0), 2]],
  /** A list of `provider/model` names to fall back on, in order. */
  ["rescue.models", [models, ["provider/model"]]],
  /** Whether a parent's run stays open while its subagents work. */
  ["hold_parent", [flag, true]],
])

const THRESHOLDS: readonly Threshold[] = ["looping", "slow", "retrying", "unanswered", "steps", "cost"]
export const LIMITS: readonly Limit[] = ["running", "duration", "steps", "cost", "tree_cost"]
const GROUPS = ["alerts", "limits", "rescue"]

const within = (group: string) => [...SETTINGS.keys()].filter((path) => path.startsWith(`${group}.`))
const leaf = (path: string) => path.slice(path.indexOf(".") + 1)
const example = (path: string) => `"${leaf(path)}": ${JSON.stringify(SETTINGS.get(path)?.[1])}`
const shown = (input: unknown) => SubagentText.excerpt(JSON.stringify(input) ?? "nothing", 60)

/** The part of a problem's message that follows its key. */
export const mismatch = (input: unknown, expected: string, example: string): string =>
  `is ${shown(input)}, but must be ${expected}, or false. Write, say, ${example}`

/** The last sentence of a problem's message. */
export const effect = (refuses: boolean): string =>
  refuses ? "No subagent starts until this is corrected." : "It is ignored."

function problem(path: string, text: string): Subagent.Problem {
  const key = SubagentText.excerpt(["experimental", KEY, path].filter(Boolean).join("."), 120)
  // A cap whose group is misspelt or left out is a mistyped cap too.
  const refuses = /^lim/i.test(path) || LIMITS.some((limit) => limit === path)
  return { key, message: `${key} ${text}. ${effect(refuses)}`, refuses }
}

/** What the files have said so far, by path. A nearer file overwrites both a value and a problem. */
interface Merged {
  readonly values: Map<string, Value>
  readonly problems: Map<string, Subagent.Problem>
}

function readSetting(merged: Merged, path: string, input: unknown): void {
  const kind = SETTINGS.get(path)?.[0]
  const [group = ""] = path.split(".")
  if (!kind) {
    const known = GROUPS.includes(group) ? within(group).map(example) : [`"limits": { ${example("limits.cost")} }`]
    const keys = GROUPS.includes(group) ? "" : "The keys are alerts, limits, rescue and hold_parent. "
    return void merged.problems.set(path, problem(path, `is not a setting. ${keys}Write, say, ${known.join(", ")}`))
  }
  const value = input === false || (input === true && group === "alerts") ? input : kind.read(input)
  if (value === undefined)
    return void merged.problems.set(path, problem(path, mismatch(input, kind.expected, example(path))))
  merged.values.set(path, value)
  merged.problems.delete(path)
}

function readGroup(merged: Merged, group: string, input: unknown): void {
  const paths = within(group)
  if (!Predicate.isObject(input) && input !== false && (input !== true || group === "limits")) {
    const text = mismatch(input, "an object", `"${group}": { ${example(paths[0] ?? "")} }`)
    return void merged.problems.set(group, problem(group, text))
  }
  merged.problems.delete(group)
  merged.values.set(group, input !== false)
  if (Predicate.isObject(input))
    return Object.entries(input).forEach(([name, value]) => readSetting(merged, `${group}.${name}`, value))
  if (group !== "rescue") paths.forEach((path) => readSetting(merged, path, input))
}

const areProblems = Schema.is(Schema.Array(Subagent.Problem))

function readBlock(merged: Merged, input: unknown): void {
  if (!Predicate.isObject(input)) {
    const text = `is ${shown(input)}, but must be an object. Write, say, { "alerts": { ${example("alerts.slow")} } }`
    return void merged.problems.set("", problem("", text))
  }
  const { [FILE_PROBLEMS]: ofFile, ...settings } = input
  if (areProblems(ofFile)) ofFile.forEach((each) => merged.problems.set(each.message, each))
  for (const [name, value] of Object.entries(settings))
    (GROUPS.includes(name) ? readGroup : readSetting)(merged, name, value)
}

/**
 * Merges the config files field by field, the nearest winning. A wrong field is left out, and listed as a problem.
 * opencode gives the same list of entries until its config changes, so each list is read once.
 */
export const resolve = Function.memoize((entries: readonly Config.Entry[]): Info => {
  const merged: Merged = { values: new Map(), problems: new Map() }
  for (const entry of entries) {
    const block = entry.type === "document" ? entry.info.experimental?.[KEY] : undefined
    if (block !== undefined) readBlock(merged, block)
  }
  const set = (path: string) => [merged.values.get(path)].find(Predicate.isNumber)
  const standard = (path: string) => Number(SETTINGS.get(path)?.[0].read(SETTINGS.get(path)?.[1]))
  const threshold = (path: string) => (merged.values.get(path) === false ? undefined : (set(path) ?? standard(path)))
  const attempts = merged.values.get("rescue") === false ? undefined : threshold("rescue.attempts")
  const fallbacks = merged.values.get("rescue.models")
  const output = entries.flatMap((entry) => (entry.type === "document" && entry.info.tool_output) || []).at(-1)
  return {
    alerts: Object.fromEntries(THRESHOLDS.map((name) => [name, threshold(`alerts.${name}`)])),
    chosen: THRESHOLDS.filter((name) => set(`alerts.${name}`) !== undefined),
    limits: Object.fromEntries(LIMITS.map((name) => [name, set(`limits.${name}`)])),
    rescue: attempts ? { attempts, models: typeof fallbacks === "object" ? fallbacks : [] } : undefined,
    holdParent: merged.values.get("hold_parent") !== false,
    ...(output && { room: { bytes: output.max_bytes, lines: output.max_lines } }),
    problems: [...merged.problems.values()],
  }
})

/**
 * opencode takes the whole `experimental` block from the last file that has one. These are the entries without those
 * whose block only has settings for supervision, which merge by themselves and must not hide a `subagent_depth`.
 */
export const others = (entries: readonly Config.Entry[]): Config.Entry[] =>
  entries.filter((entry) => {
    const block = Object.entries((entry.type === "document" && entry.info.experimental) || {})
    const keys = block.filter(([, value]) => value !== undefined).map(([key]) => key)
    return keys.length === 0 || keys.some((key) => !KEYS.includes(key))
  })

/** Copies our keys, as they are, from a config document to its normalized form. */
export function normalize(input: Record<string, unknown>, output: Record<string, unknown>): void {
  const ours = Object.entries(input.experimental ?? {}).filter(([key]) => KEYS.includes(key))
  if (ours.length === 0) return
  const rest = Predicate.isObject(output.experimental) ? output.experimental : {}
  output.experimental = { ...rest, ...Object.fromEntries(ours) }
}
