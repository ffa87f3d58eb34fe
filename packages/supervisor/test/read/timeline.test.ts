import { DateTime } from "effect"
import { expect, test } from "vitest"
import { SubagentTimeline } from "#core/read/timeline"

const alive = { alive: true }
const dead = { alive: false }
const error = (type, message) => ({ status: "error", error: { type, message } })
const completed = (metadata) => ({ status: "completed", metadata })

test.each([
  ["succeeded", completed({ exit: 0 }), alive],
  ["failed", completed({ exit: 1 }), alive],
  ["failed", completed({ signal: "SIGKILL" }), alive],
  ["timed_out", completed({ timeout: true, signal: "SIGTERM" }), alive],
  ["timed_out", error("unknown", "Request timed out"), alive],
  ["failed", error("tool.execution", "No match for:\nthe request timed out"), alive],
  ["cancelled", error("aborted", "Tool execution interrupted"), alive],
  ["cancelled", error("unknown", "Command cancelled"), alive],
  ["cancelled", error("tool.execution", "Subagent cancelled (sessionID: ses_1)"), alive],
  ["queued", { status: "streaming" }, alive],
  ["running", { status: "running" }, alive],
  ["failed", { status: "running" }, dead],
])("a call is %s in the state %j of a session that is %j", (status, state, liveness) => {
  const part = {
    id: "call_1",
    name: "shell",
    state: { input: {}, ...state },
    time: { created: DateTime.makeUnsafe(5) },
  }
  expect(SubagentTimeline.call(part, [], liveness).status).toBe(status)
})

const row = (fields) => ({
  id: "ses_1",
  agent: "general",
  ledger: {},
  ...fields,
})
const marker = (startedAt, endedAt, outcome) => ({ startedAt, endedAt, marker: { outcome } })
const summary = (runs) => runs.map((run) => [run.startedAt, run.endedAt, run.status])

test("a crash, a rejected ask and a run that the ledger never saw each keep their own line", () => {
  const ledger = { runs: { 20: {}, 30: { declinedAt: 35 }, 40: {}, 50: {} } }
  const markers = [marker(10, 15, "succeeded"), marker(20, 45, "interrupted")]
  const runs = SubagentTimeline.runs(row({ ledger, busy: 50, idle: 45 }), markers, alive)
  expect(summary(runs)).toEqual([
    [10, 15, "succeeded"],
    [20, undefined, "failed"],
    [30, 35, "cancelled"],
    [40, 45, "cancelled"],
    [50, undefined, "running"],
  ])
})

test("a line gives the duration so far of what runs, and none of what a crash cut off", () => {
  const item = { id: "call_1", kind: "tool_call", name: "shell", startedAt: 1_000 }
  const duration = (status) => SubagentTimeline.entry({ ...item, status }, 3_500).durationMs
  expect([duration("running"), duration("failed")]).toEqual([2_500, undefined])
})
