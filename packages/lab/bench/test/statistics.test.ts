import fc from "fast-check"
import { expect, test } from "vitest"
import { compare, quantile } from "#bench/statistics"

const steady = { stock: [100, 101, 99], again: [101, 100, 100] }
const noisy = { stock: [100, 120, 85], again: [118, 95, 100] }

test("quantiles interpolate between values in any order", () => {
  expect([0, 0.25, 0.5, 1].map((q) => quantile([40, 10, 30, 20], q))).toEqual([10, 17.5, 25, 40])
})

test("a target is met or missed only by more than stock differs from itself", () => {
  const verdict = (series, ours) => compare({ ...series, ours: [ours, ours, ours] }, { ratio: 1.05 }).verdict
  expect([verdict(steady, 102), verdict(steady, 105), verdict(steady, 108)]).toEqual(["met", "unclear", "missed"])
  expect([verdict(noisy, 102), verdict(noisy, 108), verdict(noisy, 200)]).toEqual(["unclear", "unclear", "missed"])
})

test("a machine that slows between rounds does not blur the ratio", () => {
  const drifting = { stock: [100, 200, 150], ours: [102, 204, 153], again: [100, 200, 150] }
  const { ratio, verdict } = compare(drifting, { ratio: 1.05 })
  expect([ratio.value, ratio.margin, verdict]).toEqual([expect.closeTo(1.02), expect.closeTo(0), "met"])
})

test("the spread of our own samples counts, even when stock's samples happen to agree", () => {
  expect(compare({ ...steady, ours: [85, 115, 100] }, { ratio: 1.05 }).verdict).toBe("unclear")
})

test("a build that is right at its target is called met about once in twenty runs", () => {
  const draws = fc.sample(fc.noBias(fc.integer({ min: -100, max: 100 })), { seed: 1, numRuns: 15_000 })
  const runs = (level) => draws.splice(0, 5).map((draw) => level * (1 + draw / 1000))
  const trial = () => compare({ stock: runs(100), ours: runs(105), again: runs(100) }, { ratio: 1.05 }).verdict
  const met = Array.from({ length: 1000 }, trial).filter((verdict) => verdict === "met").length
  expect(met).toBeGreaterThan(25)
  expect(met).toBeLessThan(75)
})

test("a count that is zero on stock can be judged", () => {
  const verdict = (ours) => compare({ stock: [0], again: [0], ours: [ours] }, { extra: 0 }).verdict
  expect([verdict(0), verdict(1)]).toEqual(["met", "missed"])
})

test("a figure that could not be measured meets no target", () => {
  expect(compare({ ...steady, ours: [NaN] }, { value: 1.5 }).verdict).toBe("unclear")
})

test("a figure that stock does not have is judged by its worst sample", () => {
  const verdict = (ours) => compare({ stock: [NaN], again: [NaN], ours }, { value: 3 }).verdict
  expect([verdict([1, 1, 2]), verdict([1, 1, 4])]).toEqual(["met", "unclear"])
})
