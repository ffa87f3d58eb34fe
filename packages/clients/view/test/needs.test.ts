import { spawnSync } from "node:child_process"
import { expect, test } from "vitest"
import { isTrouble } from "#api/advice"
import { ACTIONS, episodeOf, needOf, needs, otherModels } from "#view/needs"
import { costWords, summary } from "#view/since"
import { status } from "./status"

const failed = (id, cause, more) =>
  status(id, "idle", { outcome: "failed", ending: { reason: "failed", cause }, unresolved: true, ...more })
const alert = (kind) => ({ alerts: [{ kind, since: "", detail: kind }] })
const limited = { resumesAt: new Date(2e12).toISOString(), ...alert("retrying") }

test.each([
  ["an ask", status("a", "needs_input"), "answer", true],
  ["a stall that may yet be rescued", status("a", "stalled", alert("stalled")), "retry", false],
  ["a stall that its parent left", status("a", "stalled", { unheeded: true }), "retry", true],
  ["a stall that a fork has taken over", status("a", "stalled", { forks: ["b"], takenOver: true }), "stop", false],
  ["a stall whose fork is over", status("a", "stalled", { forks: ["b"] }), "retry", false],
  [
    "a crash whose fork is over",
    status("a", "claimed", { ending: { reason: "crash" }, forks: ["b"] }),
    "replace",
    false,
  ],
  ["a loop", status("a", "running", alert("looping")), "retry", false],
  ["a usage limit", status("a", "retrying", { ...limited, unheeded: true }), "switch", false],
  ["a refused key", failed("a", "auth"), "switch", true],
  ["a failure that its parent may mend", failed("a", "other"), "retry", false],
  ["a failure that its parent left", failed("a", "other", { unheeded: true }), "retry", true],
  ["a crash", status("a", "claimed", { ending: { reason: "crash" } }), "replace", false],
  ["a leftover command", status("a", "idle", { orphanedShells: [{ command: "x", pid: 1 }] }), "stop", false],
])("%s has its remedy, and calls a person only if nothing else helps", (_, record, action, calls) => {
  expect(needOf(record)).toMatchObject({ action, calls })
})

test.each([
  ["at work", status("a", "running")],
  ["in a short retry", status("a", "retrying")],
  ["asking its parent", status("a", "waiting", { question: { text: "?" } })],
  ["run by another process", status("a", "claimed")],
  ["dismissed", failed("a", "other", { unresolved: undefined })],
])("one that is %s needs nobody", (_, record) => expect(needOf(record)).toBeUndefined())

test("a stall is another trouble than the spending that is still open", () => {
  const alerts = [
    { kind: "spending", since: "1" },
    { kind: "stalled", since: "2" },
  ]
  const [spends, stalls] = [status("a", "running", { alerts: alerts.slice(0, 1) }), status("a", "stalled", { alerts })]
  expect(episodeOf({ status: stalls })).not.toBe(episodeOf({ status: spends }))
})

test("only an ending that nobody chose is trouble", () => {
  const endings = [
    { reason: "failed", cause: "overflow" },
    { reason: "limit", cause: "cost" },
    { reason: "completed", cause: "agent_steps" },
    { reason: "completed" },
    { reason: "cancelled", by: "user" },
    { reason: "cancelled", cause: "rejected" },
  ]
  expect(endings.map(isTrouble)).toEqual([true, true, true, false, false, false])
})

test("the most urgent comes first, and then the one that has waited longest", () => {
  const late = failed("late", "other", { lastActivity: new Date(2000).toISOString() })
  const all = [late, failed("old", "other"), status("stalls", "stalled"), status("asks", "needs_input")]
  expect(needs(all).map((need) => need.status.sessionID)).toEqual(["asks", "stalls", "old", "late"])
})

test("another model is one that works, of another provider if there is one", () => {
  const own = status("a", "idle", { model: "p/own" })
  const models = ["p/own", "p/other", "q/other", "p/used", "q/used"]
  expect(otherModels(own, models, ["p/own", "p/used", "q/used"])).toEqual(models.toReversed())
})

test("a model with no price has an unknown cost, and does not look free", () => {
  const used = (cost, input) => status("a", "idle", { cost, tokens: { input, output: 0 }, unread: true })
  expect(costWords([used(0, 0)])).toBe(false)
  expect(costWords([used(0, 9)])).toMatch(/^[^$]*unknown/)
  expect(summary([used(0, 9), used(1.5, 9)])).toMatch(/2 results unread.*\$1\.50.*1 of unknown/)
})

test("a command that leaves a choice to the person does not run when it is pasted as it is", () => {
  for (const { verb } of [ACTIONS.answer, ACTIONS.switch])
    expect(spawnSync("sh", ["-c", `ran() { echo RAN >&2; }; ran ${verb("ses_a")}`]).stderr.toString()).not.toMatch(
      /^RAN/m,
    )
})
