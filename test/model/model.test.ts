import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { Random } from "#soak/random"
import { unattended } from "#soak/record"
import { walk } from "./walk"
import { World } from "./world"

const [first, last = first] = (process.env.MODEL_SEEDS ?? "1").split("-").map(Number)
const length = Number(process.env.MODEL_MOVES ?? 50)
// With races a seed can take another path each time, so they are for runs by hand.
const racing = Boolean(process.env.MODEL_RACES)
if (![first, last, length].every(Number.isInteger) || last < first)
  throw new Error("MODEL_SEEDS takes a seed or a range, such as 7 or 1-100, and MODEL_MOVES a whole number")
const seeds = Array.from({ length: last - first + 1 }, (_, index) => first + index)

const lab = await sharedLab(unattended)

// It finds the shells through /proc.
test.skipIf(process.platform !== "linux").for(seeds)(
  "results, states, events and processes are as the model says after each random move of seed %i",
  { timeout: 180_000 + length * 2_000 },
  async (seed) => {
    const title = `MODEL_SEEDS=${seed} MODEL_MOVES=${length}${racing ? " MODEL_RACES=1" : ""}`
    await World.with(lab, title, (world) => walk(world, new Random(seed), { length, racing }))
    expect(lab.sandbox.processes().map(({ pid }) => pid)).toEqual([lab.server.pid])
  },
)
