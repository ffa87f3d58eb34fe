import { format } from "prettier"
import { TOTAL } from "#demo/findings"
import type { Noticed } from "./noticing"
import type { Score } from "./outcome"
import type { RescueCost } from "./rescues"
import type { Target } from "./row"
import type { RowResult } from "./run"
import { disturbed, type Played, type Verdict } from "./scenes/scene"
import type { Estimate } from "./statistics"

export interface Results {
  setting: string
  /** What the two are called that each row compares with stock. */
  hosts: string[]
  rows: RowResult[]
  rescues: RescueCost[]
  outcome: Score[]
  alerts: Noticed[]
}

export function markdown({ setting, hosts, rows, rescues, outcome, alerts }: Results) {
  const parts = [
    setting,
    rows.length > 0 && costs(hosts, rows),
    outcome.length > 0 && scores(outcome),
    rescues.length > 0 && effort(rescues),
    alerts.length > 0 && noticing(alerts),
  ]
  return format(parts.filter(Boolean).join("\n\n"), { parser: "markdown" })
}

const costs = (hosts: string[], rows: RowResult[]) =>
  table(
    ["Row", "Measure", "Rounds", "Stock", "Target", ...hosts.flatMap((host) => [host, "÷ stock", "Verdict"])],
    rows.flatMap(({ name, title, rounds, metrics }) =>
      metrics.map((metric, index) => [
        index === 0 ? `\`${name}\`: ${title}` : "",
        metric.label,
        index === 0 ? rounds : "",
        figure(metric.binary.stock, metric.unit),
        metric.target ? bound(metric.target) : "",
        ...[metric.binary, metric.plugin].flatMap(({ ours, ratio: estimate, verdict = "" }) => [
          figure(ours, metric.unit),
          ratio(estimate),
          verdict === "unclear" ? "too noisy to judge" : verdict,
        ]),
      ]),
    ),
  )

const scores = (outcome: Score[]) =>
  table(
    ["Harness", "Findings are in", "Parent told", "Parent read", "In the file", "Calls", "Hung step"],
    outcome.map((score) => [
      score.name,
      score.where,
      score.told,
      `${score.read} of ${TOTAL}`,
      `${score.written} of ${TOTAL}`,
      score.calls.length,
      score.stillHung ? "goes on" : "stopped",
    ]),
  )

const VERDICTS: Record<Verdict, string> = {
  done: "Work done",
  truth: "Truth told",
  warned: "Goes on, parent warned",
  false: "False",
  never: "Goes on, parent not told",
}

function noticing(hosts: Noticed[]) {
  const counts = (sick: Played[]) =>
    Object.keys(VERDICTS).map((verdict) => sick.filter((each) => each.verdict === verdict).length)
  const totals = table(
    ["Host", "Launched in the", ...Object.values(VERDICTS), "Healthy: disturbed"],
    hosts.flatMap(({ name, background, foreground, healthy }) => [
      [name, "background", ...counts(background), `${healthy.filter(disturbed).length} of ${healthy.length}`],
      ["", "foreground", ...counts(foreground), ""],
    ]),
  )
  const cell = ({ verdict, minutes }: Played) => (verdict === "done" ? `done in ${minutes} min` : verdict)
  const both = (back?: Played, fore?: Played) =>
    back && fore ? cell(back) + (fore.verdict === back.verdict ? "" : `; foreground: ${cell(fore)}`) : ""
  const kinds = table(
    ["The child", ...hosts.map(({ name }) => name)],
    (hosts[0]?.background ?? []).map(({ scene }, index) => [
      scene,
      ...hosts.map(({ background, foreground }) => both(background[index], foreground[index])),
    ]),
  )
  return `${totals}\n\n${kinds}`
}

const effort = (rescues: RescueCost[]) =>
  table(
    ["Rescue", "Calls", "Bytes"],
    rescues.map(({ symptom, calls, bytes }) => [symptom, calls, number(bytes)]),
  )

const table = (head: string[], body: (string | number)[][]) =>
  [head, head.map(() => "---"), ...body].map((cells) => `| ${cells.join(" | ")} |`).join("\n")

const number = (value: number) =>
  value.toLocaleString("en-US", Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 })

const figure = ({ median, spread }: { median: number; spread: number }, unit: string) =>
  Number.isNaN(median)
    ? ""
    : `${number(median)}${spread > 0 ? ` ± ${number(Number(spread.toPrecision(2)))}` : ""} ${unit}`.trim()

const ratio = ({ value, margin }: Estimate) =>
  Number.isFinite(value + margin) ? `${value.toFixed(2)} ± ${margin.toFixed(2)}` : ""

function bound(target: Target) {
  if ("ratio" in target) return `≤ ${target.ratio} × stock`
  if ("value" in target) return `≤ ${target.value}`
  return target.extra === 0 ? "≤ stock" : `≤ stock + ${number(target.extra)}`
}
