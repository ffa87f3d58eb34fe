export * as SubagentSettings from "./settings.js"

import { Function, Predicate, Schema } from "effect"
import { Subagent } from "#api/subagent"
import type { ConfigEntry } from "#api/powers"
import { SubagentText } from "../text.js"
import { SubagentSetting } from "./setting.js"

const KEY = "subagent_supervision"
/** Our keys in the `experimental` config. */
export const KEYS = [KEY, "subagent_stall_timeout"]
/** Under this key of our block, the host lists what is wrong with the file itself. */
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
  /** The command that checks a task which was given none, by the ID of its agent. */
  readonly checks: Readonly<Partial<Record<string, string>>>
  /** opencode's own `tool_output`, if the user has set it. */
  readonly room?: Partial<SubagentText.Size>
  readonly problems: readonly Subagent.Problem[]
  /** The paths that the plugin's options have, if it has any. */
  readonly options?: readonly string[]
}

/** The key of a setting as its user wrote it: in a config file, or among the plugin's options. */
export const keyOf = ({ options }: Pick<Info, "options">, path: string): string =>
  options?.includes(path) ? `options.${path}` : `experimental.${KEY}.${path}`

const { Millis, Numeric, On } = SubagentSetting

const Count = Numeric.check(Schema.isInt(), Schema.isGreaterThan(0)).annotate({ expected: "a whole number above zero" })
const Attempts = Numeric.check(Schema.isGreaterThanOrEqualTo(0), Schema.isInt()).annotate({
  expected: "a whole number",
})
const Dollars = Numeric.check(Schema.isGreaterThan(0)).annotate({ expected: "a number of dollars above zero" })
const Repeats = Count.check(Schema.isBetween({ minimum: 2, maximum: LOOP_WINDOW })).annotate({
  expected: `a whole number from 2 to ${LOOP_WINDOW}`,
})
const Models = Schema.ArrayEnsure(Schema.String.check(Schema.isPattern(/^[^/\s]+\/\S+$/))).annotate({
  expected: 'a list of "provider/model" names',
})
const Command = Schema.String.check(Schema.isPattern(/\S/)).annotate({ expected: "a shell command" })
const Switch = On.annotate({ expected: "true" })
const Group = Schema.Record(Schema.String, Schema.Unknown).annotate({ expected: "an object" })
const GroupOrOn = Schema.Union([Group, On]).annotate({ expected: "an object" })

type Setting = readonly [schema: Schema.Decoder<unknown>, example: unknown]

/** Every setting, with an example. It is the default too, except for a limit, a check and `rescue.models`. */
export const SETTINGS = new Map<string, Setting>([
  /** How many of the last 20 calls must have the same tool, input and result. */
  ["alerts.looping", [Repeats, 5]],
  /** How long one step, with its tool calls, may take. */
  ["alerts.slow", [Millis, "10 minutes"]],
  /** How long provider errors may go on. */
  ["alerts.retrying", [Millis, "3 minutes"]],
  /** How long an ask may stay open. */
  ["alerts.unanswered", [Millis, "5 minutes"]],
  /** The steps after which a run is `spending`, and again at each doubling. */
  ["alerts.steps", [Count, 150]],
  /** The same in dollars. */
  ["alerts.cost", [Dollars, 5]],
  /** How many subagents of one root work at once. */
  ["limits.running", [Count, 8]],
  /** The time of one task, without time in the queue or in an ask. */
  ["limits.duration", [Millis, "30 minutes"]],
  /** The steps of one task. */
  ["limits.steps", [Count, 300]],
  /** The dollars of one task, without its own subagents'. */
  ["limits.cost", [Dollars, 10]],
  /** The dollars of all subagents of one root, deleted ones included. */
  ["limits.tree_cost", [Dollars, 50]],
  /** How often a task is rescued automatically. */
  ["rescue.attempts", [Attempts, 2]],
  /** A list of `provider/model` names to fall back on, in order. */
  ["rescue.models", [Models, ["provider/model"]]],
  /** The command that checks each task of that agent, unless its launch gives one. */
  ["checks.<agent>", [Command, "npm test"]],
  /** Whether a parent's run stays open while its subagents work. */
  ["hold_parent", [Switch, true]],
])

const GROUPS = new Map<string, Setting>([
  ["alerts", [GroupOrOn, { slow: "10 minutes" }]],
  ["limits", [Group, { cost: 10 }]],
  ["rescue", [GroupOrOn, { attempts: 2 }]],
  ["checks", [Group, { general: "npm test" }]],
])

const settingAt = (path: string) => SETTINGS.get(path.replace(/^checks\..*/s, "checks.<agent>")) ?? GROUPS.get(path)

const THRESHOLDS: readonly Threshold[] = ["looping", "slow", "retrying", "unanswered", "steps", "cost"]
export const LIMITS: readonly Limit[] = ["running", "duration", "steps", "cost", "tree_cost"]

const within = (group: string) => [...SETTINGS].filter(([path]) => path.startsWith(`${group}.`))
const example = ([path, [, value]]: [string, Setting]) => `"${path.split(".").at(-1)}": ${JSON.stringify(value)}`

type Written = readonly [path: string, input: unknown]

/** What one key of a block says, by path. A switch on `alerts` or `limits` stands for the same on each of its keys. */
function flatten([name, input]: Written): Written[] {
  const [schema] = GROUPS.get(name) ?? []
  const group = schema && SubagentSetting.value(schema, [input])
  const fields = Object.entries(Predicate.isObject(group) ? group : {})
  const switched = Predicate.isBoolean(group) && ["alerts", "limits"].includes(name) ? within(name) : []
  return [
    [name, input],
    ...fields.map(([field, value]): Written => [`${name}.${field}`, value]),
    ...switched.map(([path]): Written => [path, group]),
  ]
}

/** `true` gives an alert its default. */
const isDefault = (path: string, input: unknown) => path.startsWith("alerts.") && SubagentSetting.value(On, [input])

function problemsOf([path, input]: Written, written: string): readonly Subagent.Problem[] {
  if (path === FILE_PROBLEMS || isDefault(path, input)) return []
  const key = SubagentText.excerpt(written, 120)
  // A cap whose group is misspelt or left out is a mistyped cap too. Two alerts have the names of caps.
  const holdsCap = !/^al/i.test(path) && LIMITS.some((limit) => Predicate.hasProperty(input, limit))
  const refuses = /^lim/i.test(path) || holdsCap || LIMITS.some((limit) => limit === path)
  const setting = settingAt(path)
  if (setting) return SubagentSetting.check(key, setting[0], input, example([path, setting]), refuses)
  const siblings = within(path.split(".")[0] ?? "")
  const known = siblings.length > 0 ? siblings.map(example) : [...[...GROUPS].map(example), '"hold_parent": true']
  return [SubagentSetting.problem(key, `${key} is not a setting. Write, say, ${known.join(", ")}`, refuses)]
}

const hasProblems = Schema.is(Schema.Struct({ [FILE_PROBLEMS]: Schema.Array(Subagent.Problem) }))

/** No nearer file overrides these. */
function problemsOfFile(block: unknown): readonly Subagent.Problem[] {
  if (block === undefined || Predicate.isObject(block)) return hasProblems(block) ? block[FILE_PROBLEMS] : []
  const key = `experimental.${KEY}`
  return [SubagentSetting.problem(key, `${key} must be an object. Write, say, { "alerts": { "slow": "10 minutes" } }`)]
}

/**
 * Merges the config files field by field, the nearest winning. A wrong field is left out, and listed as a problem.
 * opencode gives the same list of entries until its config changes, so each list is read once.
 */
export const resolve = Function.memoize((entries: readonly ConfigEntry[]): Info => {
  const documents = entries.flatMap((entry) => (entry.type === "document" ? [entry.info] : []))
  const blocks = documents.map((info) => info.experimental?.[KEY])
  const read = (block: unknown) => Object.entries(Predicate.isObject(block) ? block : {}).flatMap(flatten)
  const written = blocks.flatMap(read)
  const options = entries
    .flatMap((entry) => (entry.type === "document" && entry.options ? read(entry.info.experimental?.[KEY]) : []))
    .map(([path]) => path)
  const value = (path: string) => {
    const [schema = Schema.Never] = settingAt(path) ?? []
    const inputs = written.filter(([each]) => each === path).map(([, input]) => input)
    return SubagentSetting.value(schema, inputs.slice(inputs.findLastIndex((input) => isDefault(path, input)) + 1))
  }
  const set = (path: string) => [value(path)].find(Predicate.isNumber)
  const orDefault = (path: string) => {
    const [schema = Schema.Never, standard] = SETTINGS.get(path) ?? []
    return [value(path) ?? SubagentSetting.value(schema, [standard])].find(Predicate.isNumber)
  }
  const attempts = value("rescue") !== false && orDefault("rescue.attempts")
  const models = value("rescue.models")
  const checked = value("checks") === false ? [] : written.filter(([path]) => path.startsWith("checks."))
  const checks = checked.map(([path]) => [path.slice("checks.".length), value(path) || undefined])
  const output = documents.findLast((info) => info.tool_output)?.tool_output
  return {
    alerts: Object.fromEntries(THRESHOLDS.map((name) => [name, orDefault(`alerts.${name}`)])),
    chosen: THRESHOLDS.filter((name) => set(`alerts.${name}`) !== undefined),
    limits: Object.fromEntries(LIMITS.map((name) => [name, set(`limits.${name}`)])),
    rescue: attempts ? { attempts, models: Array.isArray(models) ? models : [] } : undefined,
    holdParent: value("hold_parent") !== false,
    checks: Object.assign(Object.create(null), Object.fromEntries(checks)),
    ...(output && { room: { bytes: output.max_bytes, lines: output.max_lines } }),
    problems: [
      ...blocks.flatMap(problemsOfFile),
      ...[...new Map(written)].flatMap((each) => problemsOf(each, keyOf({ options }, each[0]))),
    ],
    ...(options.length > 0 && { options }),
  }
})

/**
 * opencode takes the whole `experimental` block from the last file that has one. These are the entries without those
 * whose block only has settings for supervision, which merge by themselves and must not hide a `subagent_depth`.
 */
export const others = (entries: readonly ConfigEntry[]): ConfigEntry[] =>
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
