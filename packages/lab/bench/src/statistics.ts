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

/** A figure, and a one-sided 95% bound on how far off it is. */
export interface Estimate {
  value: number
  margin: number
}

/** Student's t at 95%, one-sided, for 1, 3, 5... degrees of freedom. */
const STUDENT = [6.31, 2.35, 2.02, 1.89, 1.83, 1.8, 1.77, 1.75]

/** Compares within each round, so that a machine which is slower in one round than in the next counts for nothing. */
export function compare(series: Series, target?: Target) {
  const ours = summarize(series.ours)
  const log = (values: number[]) => values.map(Math.log)
  const logs = differences({ stock: log(series.stock), ours: log(series.ours), again: log(series.again) })
  const ratio = factor(logs.ours)
  const judge = (bound: Target) => {
    if ("ratio" in bound) return verdict(ratio, bound.ratio)
    if ("extra" in bound) return verdict(differences(series).ours, bound.extra)
    // Where stock has no figure, the sample that lies farthest off stands for the noise.
    const farthest = Math.max(...series.ours.map((value) => Math.abs(value - ours.median)))
    const margin = Number.isNaN(ratio.value) ? farthest : (ours.median * ratio.margin) / ratio.value
    return verdict({ value: ours.median, margin }, bound.value)
  }
  return {
    stock: summarize([...series.stock, ...series.again]),
    ours,
    ratio,
    selfRatio: factor(logs.again),
    verdict: target && judge(target),
  }
}

/** Ours less the mean of stock's two runs, and stock's second run less its first. */
function differences({ stock, ours, again }: Series): Record<"ours" | "again", Estimate> {
  const rounds = stock.length
  const self = stock.map((value, round) => (again[round] ?? NaN) - value)
  const extra = stock.map((value, round) => (ours[round] ?? NaN) - (value + (again[round] ?? NaN)) / 2)
  const squares = (values: number[], centre: number) => values.reduce((sum, value) => sum + (value - centre) ** 2, 0)
  // The variance of one run, from both: the first holds two of it, the second one and a half.
  const variance = (squares(self, 0) / 2 + squares(extra, mean(extra)) / 1.5) / (2 * rounds - 1)
  const margin = (weight: number) => (STUDENT[rounds - 1] ?? 1.74) * Math.sqrt((weight * variance) / rounds)
  return { ours: { value: mean(extra), margin: margin(1.5) }, again: { value: mean(self), margin: margin(2) } }
}

const factor = (log: Estimate): Estimate => ({
  value: Math.exp(log.value),
  margin: Math.exp(log.value + log.margin) - Math.exp(log.value),
})

const summarize = (values: number[]) => ({
  median: median(values),
  /** Half the interquartile range. */
  spread: (quantile(values, 0.75) - quantile(values, 0.25)) / 2,
})

function verdict({ value, margin }: Estimate, limit: number): Verdict {
  if (value + margin <= limit) return "met"
  if (value - margin > limit) return "missed"
  return "unclear"
}
