import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { Random } from "#soak/random"
import { unattended } from "#soak/record"
import { play } from "./moves"
import { finish, walk } from "./walk"
import { World } from "./world"

// Makes random moves on a tree of up to seven sessions, as the provider, the agents, the user and the machine. node.ts
// is the model. After each move the results, prompts, records, events, open requests and shells must agree with it. It
// makes no questions, stalls or compactions.
//
// A long run: MODEL_SEEDS=1-100 MODEL_MOVES=200 MODEL_RACES=1 npx vitest run test/model/model.test.ts
// A failure prints its seed and its moves. Cut the moves down, and add them below as a `scenario`.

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

/** The shortest moves that showed a fault. After each of them the world is compared with the model. */
const scenario = (name: string, body: (world: World) => Promise<unknown>) =>
  test.skipIf(process.platform !== "linux")(name, () =>
    World.with(lab, "The scenario", async (world) => {
      await play(world, "prompt", world.root, "steer")
      await body(world)
      await finish(world)
    }),
  )

scenario("a child that read a follow-up and then failed stays failed", async (world) => {
  const child = await play(world, "spawn", world.root, "background")
  await play(world, "send", world.root, child, "steer")
  await play(world, "answer", child)
  await play(world, "refuse", child)
})

scenario("a child that read a follow-up and whose ask is then rejected stays interrupted", async (world) => {
  const child = await play(world, "spawn", world.root, "background")
  await play(world, "send", world.root, child, "steer")
  await play(world, "answer", child)
  await play(world, "ask", child)
  await play(world, "reject", child)
})
