import fc from "fast-check"
import { expect, test } from "vitest"
import { SubagentSettings } from "#core/policy/settings"
import { RunAlerts } from "#core/run/alerts"
import { RunMachine } from "#core/run/machine"
import { RunState } from "#core/run/state"

const MINUTE = 60_000
const check = (property) => fc.assert(property, { seed: 14, numRuns: 100 })

/** A child's run with the default settings, on a clock of its own. */
function child() {
  const at = { info: RunState.make("child", "root"), now: 1, calls: 0 }
  const opened = []
  const feed = (input) => {
    const before = at.info.run?.alerts ?? []
    at.info = RunMachine.step(at.info, input, { wall: at.now, awake: at.now })
    opened.push(...(at.info.run?.alerts ?? []).filter((alert) => !before.includes(alert)).map((alert) => alert.kind))
  }
  const pass = (ms) => ((at.now += ms), feed({ type: "tick" }))
  const request = () => feed({ type: "request", model: "a/b" })
  const begin = (name, sent = {}) => {
    const id = `${at.calls++}`
    feed({ type: "call-started", id, name })
    feed({ type: "call-ran", id, sent })
    return (result = "") => feed({ type: "call-ended", id, failed: () => false, returned: true, result: () => result })
  }
  const call = (name, sent?, result?) => begin(name, sent)(result)
  const open = () => at.info.run.alerts.map((alert) => alert.kind)
  feed({ type: "started", at: 1 })
  feed({ type: "noted", run: { stallAfter: 5 * MINUTE, settings: SubagentSettings.resolve([]) } })
  return { at, opened, open, feed, pass, request, begin, call }
}

const reads = fc.array(fc.nat(7), { maxLength: 80, size: "max" })

test("a loop opens at the first call that is the fifth of its kind among the last twenty", () =>
  check(
    fc.property(reads, (paths) => {
      const run = child()
      const fifth = (path, index) =>
        paths.slice(Math.max(0, index - 19), index + 1).filter((p) => p === path).length >= 5
      const first = paths.findIndex((path) => (run.call("read", { path }), run.opened.length > 0))
      expect(first).toBe(paths.findIndex(fifth))
    }),
  ))

test("a cycle of up to four calls is one episode however long it lasts, and other work ends it", () =>
  check(
    fc.property(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 20, max: 90 }), fc.boolean(), (period, n, vary) => {
      const run = child()
      for (let turn = 0; turn < n; turn++) run.call("read", { path: turn % period && (vary ? -turn : turn % period) })
      expect([run.opened, run.open()]).toEqual([["looping"], ["looping"]])
      for (const path of "abcde") run.call("read", { path })
      expect(run.open()).toEqual([])
    }),
  ))

const between = fc.constantFrom(
  () => ["shell", { command: "sleep 30" }],
  () => ["shell", { command: "python -c 'import time; time.sleep(5)'" }],
  () => ["shell", { command: "Start-Sleep -Seconds 5" }],
  () => ["subagent_wait", {}],
  (turn) => ["edit", { path: "a", newString: turn }],
  (turn) => ["patch", { patchText: turn }],
  (turn) => ["shell", { command: `sed -i s/a/${turn}/ a` }],
  (turn) => ["shell", { command: `echo ${turn} > a` }],
)

test("one call between pauses, or between edits that differ, is never a loop", () =>
  check(
    fc.property(fc.array(between, { maxLength: 40, size: "max" }), (others) => {
      const run = child()
      others.forEach((other, turn) => {
        run.call("shell", { command: "npm test" }, "1 failed")
        run.call(...other(turn))
      })
      expect(run.opened).toEqual([])
    }),
  ))

test.each([
  ["an edit that goes back and forth", (turn) => ["edit", { newString: turn % 2 }]],
  ["a list of things to do", (turn) => ["todowrite", { todos: turn }]],
  ["a search", (turn) => ["shell", { command: `grep wait ${turn} 2>&1 >/dev/null` }]],
])("%s between the same calls is no progress", (_, other) => {
  const run = child()
  for (let turn = 0; turn < 8; turn++) {
    run.call("shell", { command: "npm test" })
    run.call(...other(turn))
  }
  expect(run.opened).toEqual(["looping"])
})

const spans = fc.array(fc.tuple(fc.constantFrom("work", "ask", "child"), fc.integer({ min: 1, max: 6 })))

test("a step is slow by its own work alone, and an ask is unanswered by its own age", () =>
  check(
    fc.property(spans, (spans) => {
      const run = child()
      run.request()
      run.feed({ type: "streamed" })
      for (const [what, minutes] of spans) {
        const end = run.begin(what === "child" ? "subagent" : "shell", { n: run.at.calls })
        if (what === "ask") run.feed({ type: "asked", ask: { kind: "permission", requestID: "r", summary: "" } })
        run.pass(minutes * MINUTE)
        expect(run.open().includes("unanswered")).toBe(what === "ask" && minutes >= 5)
        run.feed({ type: "answered", requestID: "r", rejected: false })
        end()
      }
      const worked = spans.reduce((sum, [what, minutes]) => sum + (what === "work" ? minutes : 0), 0)
      expect(run.opened.filter((kind) => kind === "slow")).toHaveLength(worked >= 10 ? 1 : 0)
      run.feed({ type: "step-ended", finished: true })
      expect(run.open()).toEqual([])
    }),
  ))

test("provider errors are one alert from their third minute until a step finishes, however the stream flaps", () =>
  check(
    fc.property(fc.array(fc.tuple(fc.integer({ min: 1, max: 90 }), fc.boolean())), (attempts) => {
      const run = child()
      for (const [seconds, writes] of attempts) {
        run.request()
        if (writes) run.feed({ type: "part-started", part: "text" })
        run.feed({ type: "retry", attempt: 2, error: { type: "x", message: "429" }, inMs: seconds * 1000 })
        run.pass(seconds * 1000)
      }
      expect(run.opened).toEqual(run.at.now > 3 * MINUTE ? ["retrying"] : [])
      run.feed({ type: "step-ended", finished: true })
      expect(run.open()).toEqual([])
    }),
  ))

test("spending is raised once at the threshold and once at each doubling", () =>
  check(
    fc.property(fc.array(fc.nat(4), { maxLength: 100, size: "max" }), (costs) => {
      const run = child()
      for (const cost of costs) {
        run.feed({ type: "step-ended", finished: true, cost })
        run.request()
      }
      const total = costs.reduce((sum, cost) => sum + cost, 0)
      expect(run.opened).toEqual([5, 10, 20, 40, 80, 160, 320].filter((mark) => total > mark).map(() => "spending"))
    }),
  ))

test("a run's state does not grow with its steps, and a token or an idle tick leaves the run as it is", () => {
  const run = child()
  const sizeAfter = (steps) => {
    for (let turn = 0; turn < steps; turn++) {
      run.request()
      run.call("read", { path: run.at.calls }, "x".repeat(1000))
      run.feed({ type: "step-ended", finished: true })
    }
    return JSON.stringify(run.at.info).length
  }
  expect(Math.abs(sizeAfter(200) - sizeAfter(2000))).toBeLessThan(10)
  run.request()
  const before = run.at.info.run
  run.feed({ type: "output", chars: 3 })
  run.pass(250)
  expect(run.at.info.run).toBe(before)
})

const doings = fc.constantFrom(
  (run) => run.request(),
  (run) => run.begin("shell"),
  (run) => run.begin("subagent_wait"),
  (run) => run.feed({ type: "output", chars: 1 }),
  (run) => run.feed({ type: "retry", attempt: 2, error: { type: "provider", message: "Overloaded" }, inMs: 1000 }),
  (run) => run.feed({ type: "asked", ask: { kind: "question", requestID: "ask", summary: "Which?" } }),
  (run) => run.feed({ type: "answered", requestID: "ask", rejected: false }),
  (run) => run.feed({ type: "step-ended", finished: true }),
)

test("a tick before the run's next due moment changes nothing, so the watchdog can leave it out", () =>
  check(
    fc.property(fc.array(fc.tuple(doings, fc.nat(7 * MINUTE)), { maxLength: 30, size: "max" }), (script) => {
      const run = child()
      for (const [act, pause] of script) {
        act(run)
        const before = run.at.info
        run.pass(pause)
        if (RunAlerts.nextAt(before) > run.at.now) expect(run.at.info).toBe(before)
      }
    }),
  ))

test.each([
  ["github_search", {}, true],
  ["shell", { command: "npm run dev", timeout: 0 }, true],
  ["shell", { command: "npm test", timeout: 3_600_000 }, false],
])("by default, ten silent minutes in %s with %j free a blocked parent: %s", (tool, input, frees) => {
  const run = child()
  run.request()
  run.begin(tool, input)
  run.pass(10 * MINUTE)
  const [alert] = run.at.info.run.alerts
  expect([alert.kind, RunAlerts.frees(run.at.info.run, alert)]).toEqual(["slow", frees])
})

test("a call that reports progress is slow, but does not hang", () => {
  const run = child()
  run.request()
  run.begin("github_search")
  run.pass(6 * MINUTE)
  run.feed({ type: "call-progressed", id: "0" })
  run.pass(6 * MINUTE)
  expect(run.at.info.run.alerts.map((alert) => RunAlerts.frees(run.at.info.run, alert))).toEqual([false])
})
