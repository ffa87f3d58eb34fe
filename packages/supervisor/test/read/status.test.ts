import { expect, test } from "vitest"
import { SubagentStatus } from "#core/read/status"
import { RunProgress } from "#core/run/progress"
import { RunState } from "#core/run/state"

const finished = {
  id: "ses_child",
  parentID: "ses_root",
  cost: 0,
  tokens: { input: 1, output: 2, reasoning: 3, cache: { read: 4, write: 5 } },
  created: 100,
  updated: 150,
  busy: 200,
  idle: 300,
  outcome: "failed",
  ledger: {},
}
const runningAgain = { busy: 400 }
const now = { wall: 1000, awake: 1000 }
const seeing = (fields, state?) => ({ info: { ...RunState.make("ses_child", "ses_root"), ...fields }, state, now })
const running = (run = {}) =>
  seeing({ executing: 1, heard: { wall: 400, awake: 400 }, run: { ...RunProgress.start(400), ...run } }, "running")
const record = (row, live, failure = { type: "provider.auth", message: "Bad key" }) =>
  SubagentStatus.record({ ...finished, ...row }, live, { rootSessionID: "ses_root", now: 1000, failure })

test("a finished child has its outcome and error, and no field that does not apply", () => {
  expect(record({})).toStrictEqual({
    sessionID: "ses_child",
    parentID: "ses_root",
    rootSessionID: "ses_root",
    state: "idle",
    outcome: "failed",
    ending: { reason: "failed", cause: "auth" },
    error: "Bad key",
    errorType: "provider.auth",
    lastActivity: new Date(300).toISOString(),
    pendingInbox: 0,
    tokens: { input: 1, output: 2, reasoning: 3, cache: { read: 4, write: 5 } },
    cost: 0,
  })
})

test.each([
  ["claimed", undefined],
  ["running", running()],
])("a %s child shows nothing of the run before", (state, live) => {
  const status = record(runningAgain, live)
  expect([status.state, status.quietMs, status.outcome, status.error]).toEqual([state, 600, undefined, undefined])
})

test("a claim that a rejected ask left behind is an interrupted run, until another run starts", () => {
  const ledger = { runs: { 400: { declinedAt: 500 } } }
  expect(record({ ...runningAgain, ledger })).toMatchObject({ state: "idle", outcome: "interrupted" })
  expect(record({ busy: 600, ledger }).state).toBe("claimed")
})

test("an ending that this process saw wins over a row that was read before it", () => {
  const live = seeing({ last: { ending: { reason: "completed" } } })
  expect(record(runningAgain, live)).toMatchObject({ state: "idle", outcome: "succeeded" })
})

test("our own record of an ending holds when the clock was set back during the run", () => {
  const ledger = { last: 400, runs: { 400: { ending: { reason: "completed" }, endedAt: 340 } } }
  expect(record({ busy: 400, idle: 340, ledger })).toMatchObject({ state: "idle", outcome: "succeeded" })
})

test("ages and delays are relative to now, and never negative", () => {
  const live = (at) =>
    running({ calls: [{ name: "shell", ranAt: at }], retry: { attempt: 2, error: { message: "" }, dueAt: at } })
  expect(record({}, live(900))).toMatchObject({ tool: { runningMs: 100 }, retry: { inMs: 0 } })
  expect(record({}, live(1200))).toMatchObject({ tool: { runningMs: 0 }, retry: { inMs: 200 } })
})

test("no text of a model or a provider can make a record large", () => {
  const long = "x".repeat(100_000)
  const live = running({
    calls: [{ name: long, ranAt: 0 }],
    retry: { attempt: 2, error: { message: long }, dueAt: 0 },
    failedTools: Array(500).fill(long),
  })
  expect(JSON.stringify(record({ title: long }, live)).length).toBeLessThan(4000)
  expect(JSON.stringify(record({}, undefined, { type: "unknown", message: long })).length).toBeLessThan(4000)
})
