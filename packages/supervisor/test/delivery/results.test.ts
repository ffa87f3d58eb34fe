// The real supervisor in a stand-in for opencode. world/facts.ts lists the guarantees that `broken` checks.
import fc from "fast-check"
import { expect, test } from "vitest"
import { answersIn, broken, childrenOf, resultsOf } from "../world/facts.js"
import { child, move, scripts, seed } from "../world/moves.js"
import { open } from "../world/play.js"

const work = [move.launch, move.launch, move.answer, move.answer, move.fail, move.wait]

test.each([
  ["follow-ups", [move.relaunch, move.send, move.prompt]],
  ["stops", [move.cancel, move.stop, move.interrupt, move.escape, move.background]],
  ["follow-ups during stops", [move.stop, move.stop, move.send, move.send, move.relaunch]],
  ["failed reads and writes", [move.outage, move.outage, move.answer, move.send]],
  ["crashes", [move.crash, move.crash, move.send, move.hang, move.interrupt]],
  ["crashes and failed writes in a deeper tree", [move.crash, move.outage, move.delegate]],
])("in any order of %s, each task gives its parent one result, and all comes to rest", (_, more) =>
  fc.assert(
    fc.asyncProperty(
      scripts(...work, ...more),
      seed,
      fc.boolean(),
      fc.constantFrom(20, 3, 1),
      async (script, seed, hold, pause) => {
        const world = await open({ seed, settings: { hold_parent: hold } })
        await world.play([["launch", true], ...script], pause)
        await world.finish()
        expect(broken(world)).toEqual([])
      },
    ),
    { seed: 1, numRuns: 30 },
  ),
)

test("a background result wakes an idle parent, which reads it", async () => {
  const world = await open({ settings: { hold_parent: false } })
  await world.play([["launch", true]])
  expect([...world.server.runs.keys()]).toEqual(childrenOf(world))
  await world.play([["answer", 0]])
  expect(answersIn(world.model.requests.at(-1).text)).toEqual([1])
})

test("a call does not return before the failure of the task before it, which waits for a sibling", async () => {
  const world = await open()
  await world.play([
    ["launch", true],
    ["launch", true],
    ["fail", 0],
    ["relaunch", 0, false],
    ["answer", 0],
  ])
  await world.finish()
  expect(resultsOf(world, childrenOf(world)[0]).map(({ text }) => answersIn(text))).toEqual([[], [1]])
})

test("a follow-up that arrives during a stop does not reach the model", async () => {
  const world = await open({ seed: 876 })
  const sends = ["steer", "queue", "queue"].map((delivery) => ["send", 0, delivery])
  await world.play([["launch", true], ...sends, ["launch", false], ["stop", 0]], 1)
  await world.finish()
  const { messages } = world.store.sessions.get(childrenOf(world)[0])
  expect(messages.filter(({ finish }) => finish === "stop")).toEqual([])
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

test("a result names the siblings on its files, and reads each one's changes once for all results", async () => {
  const world = await open()
  await world.play(Array.from({ length: 12 }, () => ["launch", true]))
  const all = childrenOf(world)
  for (const [index, id] of all.entries()) {
    const edits = [{ root: "/project", path: `${index % 6}.txt`, from: "none", to: `unkept-${index}`, at: index }]
    world.store.keys.set(`${id}/changes`, JSON.stringify({ version: 1, edits }))
  }
  const reads = []
  world.buggy = (_access, subject) => void (subject.endsWith("/changes") && reads.push(subject))
  await world.finish()
  expect(all.map((id) => resultsOf(world, id)[0].text.match(/also changed by ([\w, ]+)/)[1])).toEqual(
    all.map((_, index) => all[(index + 6) % 12]),
  )
  expect(reads.length).toBeLessThanOrEqual(2 * all.length)
})

test("a stop tells the parent of a child that a crash has left claimed", async () => {
  const world = await open()
  await world.play([["launch", false], ["crash"], ["stop", 0]])
  await world.finish()
  expect(resultsOf(world, childrenOf(world)[0]).map(({ state }) => state)).toEqual(["cancelled"])
})

test.each([0, 1, 2, 3])("a crash %i writes into a stop keeps no finished answer from the parent", async (writes) => {
  const world = await open()
  await world.play([
    ["launch", true],
    ["send", 0, "queue"],
    ["answer", 0],
    ["crash", writes + 1],
    ["stop", 0],
  ])
  await world.finish()
  expect(world.crashed).toHaveLength(1)
  expect(resultsOf(world, childrenOf(world)[0]).flatMap(({ text }) => answersIn(text))).toEqual([1])
})

test("a follow-up that a stop drops, after the parent was told of that stop, has a result of its own", async () => {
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
  expect(resultsOf(world, childrenOf(world)[0]).map(({ state }) => state)).toEqual(["cancelled", "cancelled"])
  expect(broken(world)).toEqual([])
})

test("a sibling whose row cannot be read keeps no result from its parent", async () => {
  const world = await open()
  await world.play([["launch", true]])
  const [first] = childrenOf(world)
  world.buggy = (_access, subject) => /^row\/ses_\d/.test(subject) && !subject.endsWith(first)
  await world.play([
    ["launch", true],
    ["answer", 0],
  ])
  await world.pass(1000)
  expect(resultsOf(world, first).flatMap(({ text }) => answersIn(text))).toEqual([1])
})

test("a bug in reading, saving or sending the result of one task harms no other", () =>
  fc.assert(
    fc.asyncProperty(
      scripts(move.answer, move.fail, move.send, move.wait),
      child,
      fc.constantFrom("read", "write"),
      seed,
      async (script, index, kind, seed) => {
        const world = await open({ seed })
        await world.play([0, 1, 2].map(() => ["launch", true]))
        const all = childrenOf(world)
        world.buggy = (access, subject) => access === kind && subject.startsWith(all[index])
        await world.play(script)
        await world.finish()
        expect(broken(world).filter((fault) => !fault.startsWith(all[index]))).toEqual([])
        expect(world.server.registry.get(all[index])).toBeUndefined()
      },
    ),
    { seed: 1, numRuns: 15 },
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
