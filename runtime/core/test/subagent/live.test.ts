import fc from "fast-check"
import { expect, test } from "vitest"
import { SubagentLive } from "../../src/subagent/live.js"

const event = (type, data = {}) => ({ type, data, created: 1000 })
const started = event("session.execution.started")
const retry = event("session.retry.scheduled", { attempt: 2, at: 3000, error: { message: "Overloaded" } })
const call = (id, name = "write") => [
  event("session.tool.input.started", { id, name }),
  event("session.tool.called", { id }),
]
const failed = (id, type = "tool.execution") => event("session.tool.failed", { id, error: { type } })
const ask = (id, callID) =>
  event("permission.asked", { id, action: "edit", resources: ["a.txt"], source: callID && { id: callID } })
const reply = (requestID, reply) => event("permission.replied", { requestID, reply })
const interrupted = (reason) => event("session.execution.interrupted", { reason })

function entry(id, parent, fields = {}) {
  const made = Object.assign(SubagentLive.make(id, parent), fields)
  parent?.children.add(made)
  return made
}

function after(...events) {
  const child = entry("ses_child", entry("ses_root"), { executing: 1 })
  for (const each of [started, ...events]) SubagentLive.fold(child, each)
  return child
}

test("a retry shows until the model answers, and never as a need for input", () => {
  const retrying = after(retry, event("session.step.started"))
  expect(SubagentLive.view(retrying)).toMatchObject({ state: "retrying", retry: { attempt: 2, error: "Overloaded" } })
  expect(SubagentLive.tree("ses_root", retrying.parent).state).toBe("working")
  expect(SubagentLive.state(after(retry, event("session.text.started")))).toBe("running")
})

test("an ask goes with the call that made it, and one that no call made outlasts the run", () => {
  const asked = [...call("a"), ...call("b"), ask("of a", "a"), ask("of b", "b"), ask("outside")]
  expect([...after(...asked, failed("a")).asks.keys()]).toEqual(["of b", "outside"])
  expect([...after(...asked, interrupted("user")).asks.keys()]).toEqual(["outside"])
})

test("a shutdown is an interruption only if a person rejected an ask in that step", () => {
  const rejected = [...call("a"), ask("p", "a"), reply("p", "reject")]
  expect(after(...rejected, interrupted("shutdown")).ending).toMatchObject({ outcome: "interrupted", declined: true })
  expect(after(...rejected, event("session.step.started"), interrupted("shutdown")).ending.outcome).toBeUndefined()
  expect(after(interrupted("shutdown")).ending.outcome).toBeUndefined()
})

test("failed tools are those of one run, without the ones that an interrupt stopped", () => {
  const run = [...call("a", "read"), failed("a"), ...call("b", "shell"), failed("b", "aborted"), interrupted("user")]
  expect(SubagentLive.view(after(...run)).failedTools).toEqual(["read"])
  expect(SubagentLive.view(after(...run, started))).toMatchObject({ failedTools: [], ending: undefined })
})

test.each([
  ["the model", [], true],
  ["the rest of a tool's input", call("a").slice(0, 1), true],
  ["a tool", call("a"), false],
  ["a person", [ask("p")], false],
  ["a retry's delay", [retry], false],
])("silence while waiting for %s", (_, events, stalls) => {
  const child = after()
  child.run.awaitingModel = true
  for (const each of events) SubagentLive.fold(child, each)
  expect(SubagentLive.canStall(child)).toBe(stalls)
})

test("a delta is no change to announce, unless it ends a stall", () => {
  const child = after()
  child.run.stalled = true
  expect([1, 2].map(() => SubagentLive.fold(child, event("session.text.delta")))).toEqual([true, false])
  expect(SubagentLive.state(child)).toBe("running")
})

test("a deleted child keeps its tree working only while the result of a run that ended is on its way", () => {
  const trees = [after(ask("p"), interrupted("user")), after(ask("p"))].map((child) => {
    child.owed = 1
    entry("ses_below", child, { executing: 1 })
    SubagentLive.remove(child)
    return SubagentLive.tree("ses_root", child.parent)
  })
  expect(trees).toMatchObject([
    { state: "working", active: 0, needsInput: [] },
    { state: "idle", active: 0, needsInput: [] },
  ])
})

test("the summary of any tree agrees with the states of its sessions", () => {
  const doing = fc.constantFrom("nothing", "shell", "reporting", "executing", "asking")
  fc.assert(
    fc.property(fc.array(fc.record({ parent: fc.nat(), doing }), { minLength: 1 }), (sessions) => {
      const entries = []
      for (const [index, { parent, doing }] of sessions.entries()) {
        const fields = { executing: Number(doing === "executing"), owed: Number(doing === "reporting") }
        entries.push(entry(`ses_${index}`, entries[parent % index], fields))
        if (doing === "shell") entries[index].jobs.add("sh_1")
        if (doing === "asking") SubagentLive.fold(entries[index], ask(`per_${index}`))
      }
      const states = entries.map(SubagentLive.state)
      const working = states.includes("running") || sessions.some((session) => session.doing === "reporting")
      const tree = SubagentLive.tree("ses_0", entries[0])
      expect(tree.state).toBe(states.includes("needs_input") ? "needs_input" : working ? "working" : "idle")
      expect(tree.active).toBe(states.slice(1).filter((state) => state === "running").length)
      expect(tree.needsInput).toHaveLength(states.filter((state) => state === "needs_input").length)
    }),
    { seed: 1 },
  )
})
