import { expect, test } from "vitest"
import { needs } from "#lab/vitest"
import { underFaults } from "#soak/faults"
import { followUps } from "#soak/follow-ups"
import { underLimits } from "#soak/limits"
import { Random } from "#soak/random"

test("a short soak finds a result for each run, and no other", async () => {
  const found = await followUps(30, new Random(1), () => {})
  expect(found).toMatchObject({ lost: [], doubled: [] })
  expect(found.runs).toBeGreaterThanOrEqual(30)
})

needs("runs")("a short soak under faults loses no result, and leaves no parent hanging", async () => {
  const found = await underFaults({ runs: 60, faults: 12 }, new Random(1), () => {})
  expect(found).toMatchObject({ lost: [], doubled: [], hanging: [] })
  expect(found.failures).toBeGreaterThan(0)
})

needs("runs")("a short soak under limits and rescue breaks no limit, and loses no result", async () => {
  const found = await underLimits(20, new Random(1), () => {})
  expect(found).toMatchObject({ broken: [], lost: [], doubled: [] })
  expect(Math.min(found.queued, found.stopped, found.rescues)).toBeGreaterThan(0)
})
