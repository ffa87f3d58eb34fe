import { describe, expect, test } from "vitest"
import { stuck } from "#cli/run/stuck"
import { rescueAfter, stallAfter } from "#lab/config"
import { faultFiles, Faults } from "#lab/faults"
import { ownLab } from "#lab/vitest"
import { begin, holding, launched, listOf, TASK } from "./run"

const HOUR = 3_600_000
const once = [rescueAfter("500 millis"), { experimental: { subagent_supervision: { rescue: { attempts: 1 } } } }]
const withoutTools = { plugins: ["-opencode.tool.supervise"] }

/** Has each request of the root's children begin to answer and then hang. */
const hangAlways = (lab, step) => {
  lab.model.respond((next) => next.text("Half "), step.request.sessionID)
  step.text("Half ")
}

/** Waits until the `stalled` alert of a child has been sent to its parent, and gives it. */
const toldStall = (lab, childID) =>
  lab.poll("the parent to be told", async () => (await lab.session(childID).record()).alerts?.find(({ told }) => told))

test.each([
  { hold: true, background: true, more: {} },
  { hold: false, background: true, more: withoutTools },
  { hold: false, background: false, more: {} },
])("a plain run stops a child with no rescue left once its parent has let it be (%j)", async (each) => {
  const lab = await ownLab({ config: [...once, holding(each.hold), each.more] })
  const run = await begin(lab)
  run.step.call("subagent", { ...TASK, background: each.background }).end()
  const first = await lab.model.take((request) => request.parentID)
  const child = lab.session(first.request.sessionID)
  if (each.background) (await run.turn()).text("Launched.").end()
  hangAlways(lab, first)

  const told = await run.turn()
  expect([told.request.news, child.requests().length]).toEqual([expect.stringContaining('state="stalled"'), 2])
  expect((await toldStall(lab, child.id)).givenUp).toBeUndefined()
  told.text("It seems stuck.").end()
  expect((await run.turn()).text("I give up.").end().request.news).toContain("cancelled")
  const { code, stdout, stderr } = await run.result()
  expect([code, stdout]).toEqual([0, expect.stringContaining("I give up.")])
  expect(listOf(stderr)).toMatch(new RegExp(`■ ${child.id}.*stalled`))
})

test("with rescue off, a run leaves a stalled child its time", async () => {
  const lab = await ownLab({ config: [stallAfter("500 millis"), holding(true)] })
  const run = await launched(lab)
  const child = lab.session(run.childID)
  const root = lab.session(run.rootID).respond()
  run.hanging.text("Half ")
  await toldStall(lab, child.id)
  await lab.poll("the root to rest", async () => (await root.snapshot()).held)
  // `run` looks twice a second.
  const { quietMs } = await child.record()
  await lab.poll("more silence", async () => (await child.record()).quietMs > quietMs + 1500)
  expect((await toldStall(lab, child.id)).givenUp).toBeUndefined()
  run.hanging.text("and the rest.").end()
  expect(await run.result()).toMatchObject({ code: 0 })
  expect(root.requests().at(-1).news).toContain("and the rest.")
})

test("a plain run stops a child that has polled for an hour, and prints what it repeats once", async () => {
  const lab = await ownLab({ files: faultFiles, config: holding(true) })
  const run = await launched(lab)
  const child = lab.session(run.childID)
  const poll = (step) => child.call("glob", { pattern: "ready.flag" }, step)
  await poll(run.hanging)
  for (const _ of Array(4)) await poll()
  await run.answer("It polls.")
  await poll()
  await new Faults(lab).shiftClock(HOUR)
  ;(await child.step()).text("Still ")
  await run.answer("I give up.")
  const { code, stderr } = await run.result()
  expect([code, listOf(stderr)]).toEqual([0, expect.stringMatching(`■ ${child.id}.*looping`)])
  expect(stderr.match(/ready\.flag/g)).toHaveLength(1)
})

describe("after an hour of silence", () => {
  const since = new Date(0).toISOString()
  const record = (alert, more) => ({ lastActivity: since, quietMs: HOUR, alerts: [{ since, ...alert }], ...more })

  test.each([
    [true, { kind: "stalled", told: true }, {}],
    [false, { kind: "stalled", told: true }, { quietMs: HOUR - 1 }],
    [false, { kind: "stalled" }, {}],
    [true, { kind: "slow" }, { tool: { name: "docs_search" } }],
    [false, { kind: "slow" }, { tool: { name: "docs_search" }, quietMs: HOUR - 1 }],
    [false, { kind: "slow" }, { tool: { name: "shell" } }],
    [true, { kind: "slow" }, {}],
    [false, { kind: "slow" }, { quietMs: HOUR - 1 }],
    [false, { kind: "spending", told: true }, {}],
  ])("a stop is %s for the alert %j with %j", (stops, alert, more) => {
    expect(stuck(record(alert, more)) !== undefined).toBe(stops)
  })
})
