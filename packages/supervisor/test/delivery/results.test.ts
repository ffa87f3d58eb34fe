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

test("a parent hears of its background child's end despite a bug in saving that", async () => {
  const world = await open({ seed: 1 })
  await world.play([["launch", true]])
  const [child] = childrenOf(world)
  world.buggy = (access, subject) => access === "write" && subject.startsWith(`${child}/`)
  await world.play([["answer", 0]])
  await world.pass(1000)
  expect(resultsOf(world, child).flatMap(({ text }) => answersIn(text))).toEqual([1])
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
