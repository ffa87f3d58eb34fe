// What a parent is told of a stop, from the real supervisor in a stand-in for opencode.
import fc from "fast-check"
import { expect, test } from "vitest"
import { answersIn, broken, childrenOf, resultsOf } from "../world/facts.js"
import { move, scripts, seed } from "../world/moves.js"
import { open } from "../world/play.js"

test("the parent gets the answer to a follow-up that arrives during a stop", async () => {
  const world = await open({ seed: 876 })
  const sends = ["steer", "queue", "queue"].map((delivery) => ["send", 0, delivery])
  await world.play([["launch", true], ...sends, ["launch", false], ["stop", 0]], 1)
  await world.finish()
  expect(resultsOf(world, childrenOf(world)[0]).flatMap(({ text }) => answersIn(text))).toEqual([1])
  expect(broken(world)).toEqual([])
})

test.each([
  [
    "an earlier stop, whose end the store has refused",
    { seed: 751, settings: { hold_parent: false } },
    3,
    "outage 2 2, send 0 queue, launch true, outage 1 15, fail 1, launch false, stop 0, fail 0, answer 1, stop 0",
  ],
  [
    "a restart, which found its job cancelled",
    { seed: 799 },
    1,
    "fail 2, crash 17, send 2 interrupt, crash 18, launch false, answer 1, answer 2, outage 4 17, launch true, stop 1",
  ],
  ["a restart, which sent what an earlier stop had saved", { seed: 331 }, 3, "crash 11, stop 1, answer 0, stop 0"],
  [
    "a stop that is still under way",
    { seed: 631, settings: { hold_parent: false } },
    1,
    "wait 20, delegate 0 false, fail 2, answer 2, send 1 interrupt, stop 0, launch true, stop 0, stop 2",
  ],
])("a stop is no news after %s", async (_, options, pause, moves) => {
  const value = (word) => (/^(\d+|true|false)$/.test(word) ? JSON.parse(word) : word)
  const world = await open(options)
  await world.play([["launch", true], ...moves.split(", ").map((each) => each.split(" ").map(value))], pause)
  await world.finish()
  await world.play([["crash"]])
  expect(resultsOf(world, childrenOf(world)[0]).filter(({ state }) => state === "cancelled")).toHaveLength(1)
  expect(broken(world)).toEqual([])
})

test("a stop tells the parent of a child that a crash has left claimed", async () => {
  const world = await open()
  await world.play([["launch", false], ["crash"], ["stop", 0]])
  await world.finish()
  expect(resultsOf(world, childrenOf(world)[0]).map(({ state }) => state)).toEqual(["cancelled"])
})

test.each([1, 2, 3, 4])(
  "after a crash %i writes into a stop, the parent has each finished answer once",
  async (writes) => {
    const world = await open()
    await world.play([
      ["launch", true],
      ["send", 0, "queue"],
      ["answer", 0],
      ["crash", writes],
      ["stop", 0],
    ])
    await world.finish()
    await world.play([["send", 0, "steer"]])
    await world.finish()
    expect(world.crashed).toHaveLength(1)
    const told = resultsOf(world, childrenOf(world)[0]).flatMap(({ text }) => answersIn(text))
    expect(told.slice(0, 2)).toEqual([1, 2])
    expect(new Set(told).size).toBe(told.length)
  },
)

test("a follow-up that comes after the parent was told of a stop is a task of its own", async () => {
  const world = await open({ seed: 497, settings: { hold_parent: false } })
  await world.play(
    [
      ["launch", true],
      ["send", 0, "queue"],
      ["stop", 0],
      ["send", 0, "queue"],
    ],
    3,
  )
  await world.finish()
  expect(resultsOf(world, childrenOf(world)[0]).map(({ state }) => state)).toEqual(["cancelled", "completed"])
  expect(broken(world)).toEqual([])
})

test("a stop that the parent's own cancel takes over leaves no notice for the next start", () =>
  fc.assert(
    fc.asyncProperty(seed, fc.nat(3), async (seed, pause) => {
      const world = await open({ seed, settings: { hold_parent: false } })
      await world.play([
        ["launch", true],
        ["delegate", 0, true],
        ["answer", 0],
      ])
      await world.play(
        [
          ["cancel", 0],
          ["stop", 0],
        ],
        pause,
      )
      await world.finish()
      expect(broken(world)).toEqual([])
    }),
    { seed: 1, numRuns: 20 },
  ))

test("a stop leaves nothing in its subtree running, and nothing wakes that later", () =>
  fc.assert(
    fc.asyncProperty(
      scripts(move.delegate, move.delegate, move.answer, move.prompt),
      fc.constantFrom("stop", "cancel"),
      seed,
      fc.boolean(),
      async (script, stop, seed, hold) => {
        const world = await open({ seed, settings: { hold_parent: hold } })
        await world.play([
          ["launch", true],
          ["delegate", 0, true],
        ])
        await world.play(script, 2)
        await world.play([[stop, 0]], 1000)
        const stopped = childrenOf(world)
        const requests = () => world.model.requests.filter(({ sessionID }) => stopped.includes(sessionID)).length
        expect(stopped.filter((id) => world.server.runs.has(id))).toEqual([])
        const before = requests()
        await world.finish()
        await world.play([["crash"]])
        expect([requests(), broken(world)]).toEqual([before, []])
      },
    ),
    { seed: 1, numRuns: 20 },
  ))
