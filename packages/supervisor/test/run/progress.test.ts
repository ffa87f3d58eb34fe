import { expect, test } from "vitest"
import { asked, call, ended, play, request, started } from "../machine.js"

test("an ask goes with the call that made it, and one that no call made outlasts the run", () => {
  const open = [started, ...call("a"), ...call("b"), asked("of a", "a"), asked("of b", "b"), asked("outside")]
  const left = (input) => play(...open, input).info.asks.map((ask) => ask.requestID)
  expect(left({ type: "call-ended", id: "a", failed: () => true, returned: true })).toEqual(["of b", "outside"])
  expect(left(ended("interrupted"))).toEqual(["outside"])
})

test.each([
  ["the model", [], true],
  ["the rest of a tool's input", call("a").slice(0, 1), true],
  ["a compaction", [{ type: "streamed" }, { type: "compacting" }], true],
  ["a tool", call("a"), false],
  ["a person", [asked("p")], false],
  ["a retry's delay", [{ type: "retry", attempt: 2, error: { type: "", message: "" }, inMs: 5000 }], false],
])("silence while waiting for %s", (_, inputs, stalls) => {
  const child = play(started, { type: "noted", run: { stallAfter: 1000 } }, request, ...inputs, 999)
  expect(child.info.run?.stalled).toBe(false)
  child.feed(1)
  expect(child.info.run?.stalled).toBe(stalls)
})
