import fc from "fast-check"
import { expect, test } from "vitest"
import { RunProgress } from "#core/run/progress"
import { RunQueue } from "#core/run/queue"
import { RunState } from "#core/run/state"

const PARENTS = { a: "root", b: "root", c: "root", d: "a", e: "a", f: "d", g: "b" }
const IDS = Object.keys(PARENTS)

const run = RunProgress.start(1)
const tasks = [{ id: 1, route: { type: "notice" }, phase: { type: "running" } }]
const DOING = {
  works: { executing: 1, tasks, run },
  blocks: {
    executing: 1,
    tasks,
    run: { ...run, calls: [{ id: "1", name: "subagent", ranAt: 0, awaits: "x" }] },
  },
  lingers: { executing: 1, tasks, run: { ...run, held: true } },
  rests: {},
}

function world() {
  const infos = new Map(["root", ...IDS].map((id) => [id, RunState.make(id, PARENTS[id])]))
  const children = (id) => [...infos.values()].filter((info) => info.parentID === id)
  const queue = RunQueue.make({ get: (id) => infos.get(id), children })
  const set = (id, fields) => queue.follow(infos.set(id, { ...RunState.make(id, PARENTS[id]), ...fields }).get(id))
  return { queue, set }
}

test("slots go in the order of asking, none is idle while a session waits, and none is given above the limit", () => {
  const move = fc.oneof(
    { weight: 8, arbitrary: fc.tuple(fc.constantFrom(...IDS), fc.constantFrom(...Object.keys(DOING))) },
    fc.tuple(fc.constant("limit"), fc.integer({ min: 1, max: 4 })),
  )
  fc.assert(
    fc.property(fc.array(move, { maxLength: 60, size: "max" }), (moves) => {
      const { queue, set } = world()
      const model = { limit: 2, asking: [], holding: [] }
      queue.limit("root", model.limit)
      for (const [id, doing] of moves) {
        const moved = id === "limit" ? queue.limit("root", (model.limit = doing)) : set(id, DOING[doing])
        if (doing !== "works") model.asking = model.asking.filter((each) => each !== id)
        if (doing === "works" && !model.asking.includes(id)) model.asking.push(id)
        const kept = model.asking.filter((each) => model.holding.includes(each))
        model.holding = model.asking.slice(0, Math.max(model.limit, kept.length))
        const waiting = model.asking.slice(model.holding.length)
        expect(moved).toEqual(model.holding.slice(kept.length))
        expect(IDS.map(queue.place)).toEqual(IDS.map((each) => waiting.indexOf(each) + 1 || undefined))
      }
    }),
    { seed: 14, numRuns: 300 },
  )
})

test("a limit that is set later queues only what has not begun, and lifting it frees the queue", () => {
  const { queue, set } = world()
  for (const id of ["a", "b"]) set(id, { ...DOING.works, run: { ...run, worked: true } })
  set("c", DOING.works)
  expect(queue.limit("a", 1)).toEqual(["c"])
  expect(queue.limit("a", undefined)).toEqual(["c"])
  expect(queue.has("c")).toBe(false)
})

test("a plugin's tool that waits for a child of its own gives up its slot to that child", () => {
  const { queue, set } = world()
  queue.limit("root", 1)
  set("a", { ...DOING.works, run: { ...run, calls: [{ id: "1", name: "delegate", ranAt: 0 }] } })
  expect(set("d", { executing: 1, run })).toEqual(["d"])
})
