import { SessionID } from "@opencode/schema/session-id"
import fc from "fast-check"
import { expect, test } from "vitest"
import { RunEnding } from "../../src/run/ending.js"
import { RunMachine } from "../../src/run/machine.js"
import { RunState } from "../../src/run/state.js"

type Input = RunMachine.Input

const started = { type: "started", at: 1 } as const
const idle: Input = { type: "idle" }
const launched: Input = { type: "launched", taskID: 1 }
const request: Input = { type: "request", model: "lab/m" }
const ended = (how: "succeeded" | "interrupted" | "shutdown"): Input => ({ type: "ended", at: 2, end: { how } })
const stopping = (reason: "cancelled" | "replaced" | "limit", tell: boolean, awaited = false): Input => ({
  type: "stopping",
  stop: { ending: { reason, by: "agent" }, tell },
  awaited,
})
const released: Input = { type: "released" }
const call = (id: string, name = "write"): Input[] => [
  { type: "call-started", id, name },
  { type: "call-ran", id, sent: {} },
]
const asked = (requestID: string, callID?: string): Input => ({
  type: "asked",
  ask: { kind: "permission", requestID, summary: "", callID },
})

/** Feeds a child's machine, a millisecond apart. A number lets that much time pass, and ticks. */
function play(...inputs: Array<Input | number>) {
  const outputs: RunMachine.Output[] = []
  const at = { info: RunState.make(SessionID.make("ses_child"), SessionID.make("ses_root")), outputs, time: 10 }
  const feed = (input: Input | number) => {
    at.time += typeof input === "number" ? input : 1
    const now = { wall: at.time, awake: at.time }
    const [info, more] = RunMachine.step(at.info, typeof input === "number" ? { type: "tick" } : input, now)
    at.info = info
    outputs.push(...more)
  }
  inputs.forEach(feed)
  const results = () => outputs.filter((output) => output.type === "result").map((output) => output.result)
  return Object.assign(at, { feed, results })
}

test("a result goes out only once the last event of its run has", () => {
  const child = play(started, request, ended("succeeded"))
  expect(child.results()).toEqual([])
  child.feed(idle)
  expect(child.results()).toMatchObject([{ id: 1, ending: { reason: "completed" }, tell: true }])
})

test("a run whose end opencode could not store ends with what its runner knew", () => {
  const error = { type: "unknown", message: "database is locked" }
  expect(play(started, request, { type: "drained", exit: { error } }, idle).results()).toMatchObject([
    { ending: { reason: "failed", cause: "other" }, error, unannounced: true, tell: true },
  ])
})

test("the task of a replaced run gets the result of the run that follows", () => {
  const first = [launched, started, stopping("replaced", false), ended("interrupted"), idle, idle]
  const second: Input[] = [{ type: "woken" }, released, { ...started, at: 5 }, request, ended("succeeded"), idle, idle]
  expect(play(...first, ...second).results()).toMatchObject([
    { ending: { reason: "replaced" }, tell: false, task: undefined },
    { ending: { reason: "completed" }, tell: true, task: { id: 1 } },
  ])
})

test("a stop's result is saved before the stop and sent after it, once, however often the child is woken", () => {
  const again: Input[] = [{ ...started, at: 5 }, ended("interrupted"), idle]
  const child = play(started, stopping("cancelled", true, true), ended("interrupted"), idle)
  expect(child.outputs.map((output) => output.type)).toEqual(["began", "pledged"])
  for (const input of [...again, released]) child.feed(input)
  expect(child.results().filter((result) => result.tell)).toMatchObject([{ id: 1, ending: { reason: "cancelled" } }])
})

test("a shutdown is an ending only if a person rejected an ask in that step", () => {
  const rejected: Input[] = [
    started,
    ...call("a"),
    asked("p", "a"),
    { type: "answered", requestID: "p", rejected: true },
  ]
  const step: Input = { type: "request", model: "lab/m" }
  expect(play(...rejected, ended("shutdown")).info.last?.ending).toEqual(RunEnding.REJECTED)
  expect(play(...rejected, step, ended("shutdown")).info.last?.ending).toEqual({ reason: "crash" })
})

test("an ask goes with the call that made it, and one that no call made outlasts the run", () => {
  const open = [started, ...call("a"), ...call("b"), asked("of a", "a"), asked("of b", "b"), asked("outside")]
  const left = (input: Input) => play(...open, input).info.asks.map((ask) => ask.requestID)
  expect(left({ type: "call-ended", id: "a", failed: () => true, returned: true })).toEqual(["of b", "outside"])
  expect(left(ended("interrupted"))).toEqual(["outside"])
})

test.each<[string, Input[], boolean]>([
  ["the model", [], true],
  ["the rest of a tool's input", call("a").slice(0, 1), true],
  ["a compaction", [{ type: "streamed" }, { type: "compacting" }], true],
  ["a tool", call("a"), false],
  ["a person", [asked("p")], false],
  ["a retry's delay", [{ type: "retry", attempt: 2, error: { type: "", message: "" }, inMs: 5000 }], false],
])("silence while waiting for %s", (_, inputs, stalls) => {
  const child = play(started, { type: "configured", stallAfter: 1000 }, request, ...inputs, 999)
  expect(child.info.run?.stalled).toBe(false)
  child.feed(1)
  expect(child.info.run?.stalled).toBe(stalls)
})

test.each([
  [{ type: "provider.auth", message: "Bad key" }, "auth"],
  [{ type: "provider.invalid-request", message: "Pay up", status: 402 }, "quota"],
  [{ type: "provider.rate-limit", message: "Too many tokens a minute" }, "rate_limit"],
  [{ type: "provider.invalid-request", message: "prompt is too long: 210000 tokens > 200000 maximum" }, "overflow"],
  [{ type: "provider.internal", message: "Overloaded" }, "provider"],
  [{ type: "provider.content-filter", message: "Refused" }, "other"],
])("the failure %j has the cause %s", (error, cause) => expect(RunEnding.causeOf(error)).toBe(cause))

const moves = fc.oneof(
  fc.constantFrom("start", "launch", "wake", "idle", "idle", "release", "deliver"),
  fc.constantFrom<Input>(
    request,
    ended("succeeded"),
    ended("interrupted"),
    ended("shutdown"),
    { type: "ended", at: 2, end: { how: "failed", error: { type: "provider.internal", message: "Broken" } } },
    { type: "drained", exit: {} },
    { type: "routed", route: "call" },
    { type: "routed", route: "notice", noticeID: "msg_1" },
    { type: "abandoned", ending: { reason: "cancelled", by: "user" } },
  ),
  fc
    .tuple(fc.constantFrom("cancelled", "replaced", "limit"), fc.boolean(), fc.boolean())
    .map(([reason, tell, awaited]) => stopping(reason, tell && reason !== "replaced", awaited)),
)

test("in any order of events, each run and each task gets exactly one ending, and the child comes to rest", () => {
  fc.assert(
    fc.property(fc.array(moves, { maxLength: 40, size: "max" }), (script) => {
      const child = play()
      const begun = { runs: [] as number[], tasks: new Set<number>(), delivered: 0 }
      const acts = {
        start: () => {
          begun.runs.push(child.time + 1)
          child.feed({ type: "started", at: child.time + 1 })
        },
        launch: () => {
          child.feed({ type: "launched", taskID: child.time })
          begun.tasks.add(child.info.task!.id)
        },
        wake: () => child.feed({ type: "woken" }),
        idle: () => child.info.executing > 0 && (child.feed(idle), true),
        release: () => child.info.stopping > 0 && (child.feed(released), true),
        deliver: () =>
          begun.delivered < child.results().length && (child.feed({ type: "delivered" }), ++begun.delivered),
      }
      for (const move of script) {
        if (typeof move === "string") acts[move]()
        else child.feed(move)
      }
      while (acts.idle() || acts.release() || acts.deliver());

      const results = child.results()
      expect(results.flatMap((result) => result.run?.id ?? [])).toEqual(begun.runs)
      expect(results.flatMap((result) => result.task?.id ?? [])).toEqual([...begun.tasks])
      expect(RunState.atRest(child.info)).toBe(true)
      // Results are kept by their IDs, and a pledge is taken back by the result of the same ID.
      const told = results.filter((result) => result.tell).map((result) => result.id)
      expect(new Set(told).size).toBe(told.length)
      for (const { result } of child.outputs.filter((output) => output.type === "pledged"))
        expect(results.flatMap(({ id, supersedes }) => [id, supersedes])).toContain(result.id)
    }),
    { seed: 1, numRuns: 3000 },
  )
})
