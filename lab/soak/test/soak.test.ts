import { expect, test } from "vitest"
import { followUps } from "#soak/follow-ups"
import { Random } from "#soak/random"

test("a short soak finds a result for each run, and no other", async () => {
  const found = await followUps(30, new Random(1), () => {})
  expect(found).toMatchObject({ lost: [], doubled: [] })
  expect(found.runs).toBeGreaterThanOrEqual(30)
})
