import { expect, test } from "vitest"
import { broken } from "../world/facts.js"
import { open } from "../world/play.js"
import { ROOT } from "../world/store.js"

const inBackground = [["launch", true]]
const inForeground = [["launch", false]]
const finished = [...inForeground, ["answer", 0]]
const answeredOnce = [...inBackground, ["send", 0, "queue"], ["answer", 0], ["hang", 0]]
const followedUp = [...inBackground, ["send", 0, "queue"], ["answer", 0], ["send", 0, "steer"]]

test.each([
  ["a launch", [], inBackground],
  ["the end of a foreground task", inForeground, [["answer", 0]]],
  ["the end of a background task", inBackground, [["answer", 0]]],
  ["a person's cancel", inBackground, [["stop", 0]]],
  ["a person's interrupt", inBackground, [["interrupt", 0]]],
  ["a follow-up", finished, [["send", 0, "steer"]]],
  ["an interrupting follow-up", inBackground, [["send", 0, "interrupt"]]],
  ["an interrupt after an answer", answeredOnce, [["send", 0, "interrupt"]]],
  ["an interrupt with a message waiting", followedUp, [["interrupt", 0]]],
  ["a failure with a message waiting", followedUp, [["fail", 0]]],
])("a crash before any write of %s loses no result and doubles none", async (_, before, during) => {
  const faults = []
  for (let writes = 0, crashed = true; crashed; writes++) {
    const world = await open({ seed: writes + 1 })
    await world.play([...before, ["crash", writes], ...during])
    crashed = world.crashed.length > 0
    await world.finish()
    faults.push(...broken(world).map((fault) => `after ${writes} writes, ${fault}`))
  }
  expect(faults).toEqual([])
})

test.each([
  ["a launch", [], inBackground],
  ["the end of a background task", inBackground, [["answer", 0]]],
  ["the end of a foreground task", inForeground, [["answer", 0]]],
])("a store that goes down at any write of %s loses no result and doubles none", async (_, before, during) => {
  const faults = []
  for (let writes = 0, down = true; down; writes++) {
    const world = await open({ seed: writes + 1 })
    await world.play([...before, ["outage", writes, 4], ...during])
    down = world.outage.writes < 4
    await world.play([["wait", 2000]])
    await world.finish()
    faults.push(...broken(world).map((fault) => `after ${writes} writes, ${fault}`))
  }
  expect(faults).toEqual([])
})

test("a child that is stopped as soon as it is resumed gives the answer that it had before the crash", async () => {
  const world = await open()
  await world.play([...followedUp, ["crash"], ["interrupt", 0]])
  await world.finish()
  expect(broken(world)).toEqual([])
})

test("a root that has taken a result from its inbox answers it, whichever write a crash comes before", async () => {
  const unanswered = []
  for (const seed of [1, 2, 3])
    for (let writes = 0, crashed = true; crashed; writes++) {
      const world = await open({ seed })
      await world.play([...inBackground, ["crash", writes], ["answer", 0]])
      crashed = world.crashed.length > 0
      await world.finish()
      const last = world.store.sessions.get(ROOT).messages.findLast(({ type }) => type !== "idle")
      if (last.finish !== "stop") unanswered.push({ seed, writes })
    }
  expect(unanswered).toEqual([])
})

test("a second crash, before any write of the resuming of a follow-up, loses no result", async () => {
  const faults = []
  for (let writes = 0, crashed = true; crashed; writes++) {
    const world = await open({ seed: writes + 1 })
    await world.play([...finished, ["send", 0, "steer"], ["crash", writes], ["crash"]])
    crashed = world.crashed.length > 1
    await world.finish()
    faults.push(...broken(world).map((fault) => `after ${writes} writes, ${fault}`))
  }
  expect(faults).toEqual([])
})

test("a crash at any write after the store has kept a background child from starting loses no result", async () => {
  const faults = []
  for (let after = 0; after < 12; after++)
    for (const refused of [1, 2])
      for (let writes = after, crashed = true; crashed && writes < after + 10; writes++) {
        const world = await open({ seed: writes + 1, settings: { hold_parent: false } })
        await world.play([["outage", after, refused], ["crash", writes], ...inBackground])
        crashed = world.crashed.length > 0
        await world.finish()
        faults.push(...broken(world).map((fault) => `down after ${after} for ${refused}, crash at ${writes}: ${fault}`))
      }
  expect(faults).toEqual([])
})

test("a job that opencode has ended as failed is kept until the result of its task is saved", async () => {
  const world = await open({ seed: 787, settings: { hold_parent: false } })
  await world.play([...inBackground, ...inForeground, ["crash", 11], ["outage", 1, 2], ["answer", 0]], 1)
  await world.finish()
  expect(world.crashed).toHaveLength(1)
  expect(broken(world)).toEqual([])
})
