import fc from "fast-check"
import { expect, test } from "vitest"
import { broken, childrenOf, resultsOf } from "../world/facts.js"
import { seed } from "../world/moves.js"
import { open, STALL_MS } from "../world/play.js"

const draftsIn = (text) => Array.from(text.matchAll(/\[draft (\d+)\]/g), ([, number]) => Number(number))

test("a silent step is restarted `attempts` times and no more, and each later request has each draft once", () =>
  fc.assert(
    fc.asyncProperty(
      fc.nat(3),
      fc.integer({ min: 1, max: 4 }),
      fc.boolean(),
      fc.nat(6),
      seed,
      async (attempts, hangs, background, failedWrites, seed) => {
        const world = await open({ seed, settings: { rescue: { attempts } } })
        await world.play([["launch", background]])
        const [childID] = childrenOf(world)
        const requests = () => world.model.requests.filter(({ sessionID }) => sessionID === childID)
        for (let hang = 0; hang < Math.min(hangs, attempts + 1); hang++) {
          await world.play([
            ["hang", 0],
            ["outage", 0, failedWrites],
          ])
          await world.pass(STALL_MS * 2 ** hang + 1500)
        }
        const restarts = Math.min(hangs, attempts)
        const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1)
        expect(requests().map(({ text }) => draftsIn(text))).toEqual([0, ...upTo(restarts)].map(upTo))
        await world.finish()
        expect([resultsOf(world, childID).length, broken(world)]).toEqual([1, []])
      },
    ),
    { seed: 1, numRuns: 20 },
  ))

test("a crash gives a task no attempt back, and the request after it has each draft once", async () => {
  const world = await open({ settings: { rescue: { attempts: 1 } } })
  const silence = ["wait", 4 * STALL_MS]
  await world.play([
    ["launch", true],
    ["hang", 0],
    ["wait", STALL_MS + 500],
    ["hang", 0],
    ["wait", 1000],
    ["crash"],
    ["hang", 0],
    silence,
  ])
  const [childID] = childrenOf(world)
  const requests = world.model.requests.filter(({ sessionID }) => sessionID === childID)
  expect(requests.map(({ text }) => draftsIn(text))).toEqual([[], [1], [1, 2]])
})
