import fc from "fast-check"
import { expect, test } from "vitest"
import { SubagentOutcome } from "#core/delivery/outcome"
import { RunEnding } from "#core/run/ending"

const options = { seed: 1, numRuns: 200 }
const step = (content, ending = { finish: "stop" }) => ({
  type: "assistant",
  model: { providerID: "lab", id: "m" },
  content,
  time: { completed: 1 },
  ...ending,
})
const said = (text, ending) => step([{ type: "text", text }], ending)
const cut = { finish: "error", error: { message: "The stream ended" } }
const call = (name, input, status) =>
  step([
    { type: "tool", id: "call", name, time: { ran: 1 }, state: { status, input, error: { message: "No.\nTrace" } } },
  ])

const describe = (messages, outcome = "succeeded") =>
  SubagentOutcome.describe({
    messages: messages.map((message) => ({ message })),
    result: { ending: RunEnding.ofOutcome(outcome) },
    background: [],
    tools: ["session_messages"],
  }).text

test("an answer is whole wherever the stream or the output limit cut it", () => {
  const piece = fc.tuple(fc.string(), fc.constantFrom(cut, { finish: "length" }))
  fc.assert(
    fc.property(fc.array(piece), fc.string({ minLength: 1 }), (earlier, last) => {
      const messages = [...earlier.flatMap((each) => [said(...each), { type: "synthetic" }]), said(last)]
      expect(describe(messages)).toBe(earlier.map(([text]) => text).join("") + last)
    }),
    options,
  )
})

test("an unfinished answer is not joined to the answer of a new prompt", () => {
  expect(describe([said("One, tw", {}), { type: "user" }, said("Something else.")])).toBe("One, tw\n\nSomething else.")
})

test("a failure passes on the answer that it cut, and an interrupt only those that were finished", () => {
  const messages = [said("First."), { type: "user" }, said("Second, ha", cut)]
  expect(describe(messages, "failed")).toMatch(/First\.\n\nSecond, ha$/)
  expect(describe(messages, "interrupted")).toMatch(/First\.$/)
})

test("what a child said before a tool call is no part of its answer", () => {
  expect(describe([said("Let me lo", cut), call("read", { path: "a" }, "completed"), said("Found it.")])).toBe(
    "Found it.",
  )
})

test("no answer can open or close a notice", () => {
  const fragment = fc.oneof(fc.constantFrom("<", "/", "subagent", "SUBAGENT", "<sub", "agent>"), fc.string())
  fc.assert(
    fc.property(fc.array(fragment, { minLength: 1 }), (fragments) => {
      const messages = [...fragments.map((text) => said(text, cut)), said(".")]
      expect(describe(messages)).not.toMatch(/<\/?subagent/i)
    }),
    options,
  )
})

test("a failed call counts as redone only by a later call that does the same to the same target", () => {
  const failed = call("write", { path: "a" }, "error")
  const named = (...others) => describe([...others, said("Done.")]).includes('on "a" failed: No.')
  expect(named(failed, call("write", { path: "a" }, "completed"))).toBe(false)
  expect(named(call("write", { path: "a" }, "completed"), failed)).toBe(true)
  expect(named(failed, call("write", { path: "b" }, "completed"))).toBe(true)
  expect(named(failed, call("read", { path: "a" }, "completed"))).toBe(true)
  expect(named(failed, call("edit", { path: "./a" }, "completed"))).toBe(false)
})

test("of a failed patch, the files that nothing wrote later are named", () => {
  const patch = (status, ...files) =>
    call("patch", { patchText: files.map((file) => `*** Add File: ${file}\n+text\n`).join("") }, status)
  expect(describe([patch("error", "a", "b", "c"), patch("completed", "b"), said("Done.")])).toContain(
    '- "patch" on "a", "c" failed: No.',
  )
})

test("many failures are counted, not listed", () => {
  const failures = Array.from({ length: 25 }, (_, index) => call("read", { path: `${index}` }, "error"))
  const lines = describe([...failures, said("Done.")]).match(/^- .*/gm)
  expect([lines.length, lines.at(-1)]).toEqual([11, "- and 15 more"])
})

test("a result at a limit has the answers of the runs that it replaced", () => {
  const result = { ending: { reason: "limit", cause: "steps" } }
  const facts = { messages: [{ message: said("Second.") }], replaced: [[said("First.")]], background: [], tools: [] }
  expect(SubagentOutcome.describe({ ...facts, result }).text).toMatch(/First\.\n\nSecond\.$/)
})
