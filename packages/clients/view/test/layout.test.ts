import fc from "fast-check"
import { expect, test } from "vitest"
import { Subagent } from "#api/subagent"
import { layout } from "#view/layout"
import { status } from "./status"

const done = (id, at) => status(id, "idle", { outcome: "succeeded", lastActivity: new Date(at).toISOString() })
const drawn = (statuses, options = {}) =>
  layout(statuses, { parentID: "root", ...options }).rows.map((row) => row.branch + row.status.sessionID)

test("a grandchild that needs attention takes its whole branch to the top", () => {
  const statuses = [
    status("a", "retrying"),
    status("b", "running"),
    status("b1", "waiting", { parentID: "b" }),
    status("b2", "running", { parentID: "b" }),
    status("b2x", "stalled", { parentID: "b2" }),
  ]
  expect(drawn(statuses)).toEqual(["b", "├ b2", "│ └ b2x", "└ b1", "a"])
  expect(drawn(statuses, { parentID: "b" })).toEqual(["b2", "└ b2x", "b1"])
})

test("working children keep the order of their start, and finished ones show the latest first", () => {
  const later = { lastActivity: new Date(9000).toISOString() }
  const statuses = [done("old", 1), status("a", "running"), done("new", 2), status("b", "running", later)]
  expect(drawn(statuses)).toEqual(["a", "b", "new", "old"])
})

test.each([
  ["failed", { reason: "failed" }],
  ["interrupted", { reason: "limit", cause: "looping" }],
])("a run that is %s by trouble comes before running children until it is dealt with", (outcome, ending) => {
  const statuses = (unresolved) => [status("runs", "running"), status("ended", "idle", { outcome, ending, unresolved })]
  expect(drawn(statuses(true))).toEqual(["ended", "runs"])
  expect(drawn(statuses(false))).toEqual(["runs", "ended"])
})

test("the child that cost most is shown with its parent, however little room the others leave", () => {
  const stalled = ["a", "b", "c", "d"].map((id) => status(id, "stalled"))
  const dear = { ...done("dear", 1), parentID: "old", cost: 50 }
  const statuses = [...stalled, { ...done("new", 9), cost: 1 }, done("old", 1), dear]
  expect(drawn(statuses, { lines: 6 })).toEqual(["a", "b", "old", "└ dear"])
})

test("alerts come before healthy children, and the queue after them", () => {
  const alerted = (kind) => status(kind, "running", { alerts: [{ kind, detail: "Seen" }] })
  const statuses = [status("q", "waiting", { queued: 1 }), status("ok", "running"), alerted("slow"), alerted("looping")]
  expect(drawn(statuses)).toEqual(["looping", "slow", "ok", "q"])
})

const forests = fc
  .array(fc.tuple(fc.constantFrom(...Subagent.State.literals), fc.nat()), { maxLength: 60, size: "max" })
  .map((nodes) =>
    nodes.map(([state, pick], index) => {
      const parent = pick % (index + 1)
      return status(`s${index}`, state, { parentID: parent === index ? "root" : `s${parent}` })
    }),
  )

test("any tree fits its room, accounts for every child, and hides none that is more urgent than a leaf it shows", () => {
  const property = fc.property(forests, fc.integer({ min: 30, max: 60 }), (statuses, lines) => {
    const { rows, hidden } = layout(statuses, { parentID: "root", lines })
    const ids = rows.map((row) => row.status.sessionID)
    expect([...ids, ...hidden.map((each) => each.sessionID)].toSorted()).toEqual(
      statuses.map((each) => each.sessionID).toSorted(),
    )
    expect(rows.reduce((sum, row) => sum + row.height, 0)).toBeLessThanOrEqual(lines)
    rows.forEach((row, index) => {
      expect(["root", ...ids.slice(0, index)]).toContain(row.status.parentID)
      expect(row.trunk.length).toBeLessThanOrEqual(10)
    })
    const leaves = rows.filter((row) => !rows.some((other) => other.status.parentID === row.status.sessionID))
    if (hidden.some((each) => each.state === "stalled"))
      for (const leaf of leaves) expect(["needs_input", "stalled"]).toContain(leaf.status.state)
  })
  fc.assert(property, { seed: 7, numRuns: 100 })
})

test("progress gets a line only where it hides no row", () => {
  const talking = ["a", "b"].map((id) => status(id, "running", { saying: "Reading." }))
  const heights = (lines) => layout(talking, { parentID: "root", lines }).rows.map((row) => row.height)
  expect([heights(6), heights(5)]).toEqual([
    [3, 3],
    [2, 2],
  ])
})
