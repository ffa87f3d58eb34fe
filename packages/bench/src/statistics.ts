import type { Target } from "./row"

export function quantile(values: number[], q: number) {
  const sorted = values.toSorted((a, b) => a - b)
  const position = (sorted.length - 1) * q
  const [below = NaN, above = NaN] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]]
  return below + (above - below) * (position % 1)
}

export const median = (values: number[]) => quantile(values, 0.5)

export const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length

/** One value for each round. `again` is stock's second run in that round. */
export interface Series {
  stock: number[]
  ours: number[]
  again: number[]
}

export type Verdict = "met" | "missed" | "unclear"

/** Student's t at 95%, one-sided, for 1, 2, 3... rounds. */
const STUDENT = [6.31, 2.92, 2.35, 2.13, 2.02, 1.94, 1.89, 1.86, 1.83]

export function compare(series: Series, target?: Target) {
  const stock = summarize([...series.stock, ...series.again])
  const ours = summarize(series.ours)
  // A confidence bound on what stock differs from itself by, round by round.
  const differences = series.stock.map((value, round) => (series.again[round] ?? NaN) - value)
  const noise =
    (STUDENT[differences.length - 1] ?? 1.8) *
    Math.sqrt(mean(differences.map((difference) => difference ** 2)) / differences.length)
  return {
    stock,
    ours,
    ratio: ours.median / stock.median,
    selfRatio: median(series.again) / median(series.stock),
    /** In the metric's unit. */
    noise,
    verdict: target && judge(target, ours.median, stock.median, noise),
  }
}

const summarize = (values: number[]) => ({
  median: median(values),
  /** Half the interquartile range. */
  spread: (quantile(values, 0.75) - quantile(values, 0.25)) / 2,
})

function judge(target: Target, ours: number, stock: number, noise: number): Verdict {
  const limit = "ratio" in target ? stock * target.ratio : "extra" in target ? stock + target.extra : target.value
  // Noise grows with the figure, so stock's is scaled to ours, which may be a tenth of it.
  const doubt = "extra" in target || stock === 0 ? noise : Math.abs((noise * ours) / stock)
  if (ours + doubt <= limit) return "met"
  if (ours - doubt > limit) return "missed"
  return "unclear"
}
