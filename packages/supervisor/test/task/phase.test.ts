import fc from "fast-check"
import { expect, test } from "vitest"
import { RunEnding } from "#core/run/ending"
import { RunState } from "#core/run/state"
import { Task } from "#core/task/task"
import { asked, call, ended, play, request, started } from "../machine.js"

const idle = { type: "idle" }
const woken = { type: "woken" }
const released = { type: "released" }
const launched = (background = true) => ({ type: "launched", launch: { about: {}, background } })
const stopping = (reason, tell, expected = false) => ({
  type: "stopping",
  stop: { ending: { reason, by: "agent" }, tell, expected },
})
const error = { type: "unknown", message: "database is locked" }

test("a result goes out only once the last event of its run has", () => {
  const child = play(started, request, ended("succeeded"))
  expect(child.results()).toEqual([])
  child.feed(idle)
  expect(child.results()).toMatchObject([{ ending: { reason: "completed" }, tell: true }])
})

test("a run whose end opencode could not store ends with what its runner knew", () => {
  expect(play(started, request, { type: "noted", run: { exit: { error } } }, idle).results()).toMatchObject([
    { ending: { reason: "failed", cause: "other" }, error, unannounced: true, tell: true },
  ])
})

test("the task of a replaced run gets the result of the run that follows", () => {
  const first = [launched(), started, stopping("replaced", false), ended("interrupted"), idle]
  const second = [woken, released, started, request, ended("succeeded"), idle, idle]
  expect(play(...first, ...second).info.tasks).toMatchObject([
    { id: 1, phase: { type: "delivering", result: { ending: { reason: "completed" }, tell: true } } },
  ])
})

test("a stop is told when it is complete, and once, however often the child is woken", () => {
  const child = play(started, stopping("cancelled", true, true), ended("interrupted"), idle)
  expect(child.results()).toEqual([])
  for (const input of [started, ended("interrupted"), idle, { type: "dropped", prompt: "Late." }]) child.feed(input)
  const told = () => child.results().filter(({ tell }) => tell)
  expect(told()).toEqual([])
  child.feed(released)
  expect(told()).toMatchObject([{ ending: { reason: "cancelled" }, dropped: ["Late."] }])
})

test("a task that is launched during a stop, after its run has ended, is told of that stop too", () => {
  const again = [launched(), started, ended("interrupted"), idle, released]
  const child = play(launched(), started, stopping("cancelled", true), ended("interrupted"), idle, ...again)
  expect(child.results()).toMatchObject([{ tell: true }, { tell: true, ending: { reason: "cancelled" } }])
})

test.each([
  ["outlasts the stop", [started, released]],
  ["has a result before the stop is complete", [launched(), started, ended("failed", error), idle]],
])("the news of a stop does not wait for a later run that %s", (_, later) => {
  const child = play(started, stopping("cancelled", true), ended("interrupted"), idle, ...later)
  expect(child.results()[0]).toMatchObject({ ending: { reason: "cancelled" }, tell: true })
})

test("a shutdown is an ending only if a person rejected an ask in that step", () => {
  const rejected = [started, ...call("a"), asked("p", "a"), { type: "answered", requestID: "p", rejected: true }]
  expect(play(...rejected, ended("shutdown")).info.last.ending).toEqual(RunEnding.REJECTED)
  expect(play(...rejected, request, ended("shutdown")).info.last.ending).toEqual({ reason: "crash" })
})

const move = fc.oneof(
  fc.constantFrom(started, launched(), launched(false), woken, idle, idle, released, { type: "delivered" }),
  fc.constantFrom(
    request,
    ended("succeeded"),
    ended("interrupted"),
    ended("shutdown"),
    ended("failed", error),
    { type: "noted", run: { exit: {} } },
    { type: "unstarted", error },
    { type: "backgrounded", route: { noticeID: "msg_1" } },
    { type: "interrupting", stop: { ending: { reason: "cancelled", by: "user" }, tell: true } },
  ),
  fc
    .tuple(fc.constantFrom("cancelled", "replaced", "limit"), fc.boolean(), fc.boolean())
    .map(([reason, tell, expected]) => stopping(reason, tell && reason !== "replaced", expected)),
)

/** Plays the inputs that can occur, and then brings the child to rest. Gives every state on the way. */
function history(script, deleted) {
  const child = play()
  const states = [child.info]
  const feed = (input) => {
    const { executing, stopping } = child.info
    const taskID = child.info.tasks.find(({ phase }) => phase.type === "delivering")?.id
    if ({ idle: executing === 0, released: stopping === 0, delivered: !taskID }[input.type]) return false
    child.feed({ ...input, taskID })
    return states.push(child.info)
  }
  script.forEach(feed)
  if (deleted) feed({ type: "deleted" })
  while (feed(idle) || feed(released));
  feed({ type: "unstarted", error })
  while (feed({ type: "delivered" }));
  return states
}

const always = (holds) =>
  fc.assert(
    fc.property(fc.array(move, { maxLength: 40, size: "max" }), fc.boolean(), (script, deleted) => {
      holds(history(script, deleted), deleted)
    }),
    { seed: 1, numRuns: 1000 },
  )

const resultsOf = (states) => [
  ...new Set(states.flatMap(({ tasks }) => tasks.flatMap(({ phase }) => phase.result ?? []))),
]

test("in any order of events, each task gets one result under a key of its own, and the child comes to rest", () =>
  always((states) => {
    const last = states.at(-1)
    const results = resultsOf(states)
    expect([results.length, new Set(results.map(({ key }) => key)).size]).toEqual([last.serial, last.serial])
    expect(RunState.atRest(last)).toBe(true)
  }))

test("in any order of events, each run that is not replaced or deleted is in one result", () =>
  always((states, deleted) => {
    const runs = new Set(states.flatMap(({ run }) => run?.id ?? []))
    for (const { last } of states) if (last?.ending.reason === "replaced") runs.delete(last.key)
    if (deleted) runs.delete(states.findLast(({ life }) => life === "alive").run?.id)
    expect(resultsOf(states).flatMap(({ run }) => run?.id ?? [])).toEqual([...runs])
  }))

test("in any order of events, only the last task is open, and a run always has a task", () =>
  always((states) => {
    const broken = (info) =>
      info.tasks.slice(0, -1).some(({ phase }) => !phase.result) || (info.run && !Task.open(info))
    expect(states.find(broken)).toBeUndefined()
  }))
