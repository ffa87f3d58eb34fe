import { setTimeout } from "node:timers/promises"
import { afterEach, expect, test } from "vitest"
import { stallAfter } from "#lab/config"
import { faultFiles, Faults } from "#lab/faults"
import { sharedLab } from "#lab/vitest"
import { allNotices, allStates } from "../notices/tree"
import { hung, rootWith } from "../sessions"

const MINUTE = 60_000

const lab = await sharedLab({ files: faultFiles })
const faults = new Faults(lab)
afterEach(() => faults.shiftClock(0))

test("a child during whose run the clock steps back a minute has succeeded, also after a restart", async () => {
  const root = await lab.root()
  const child = await hung(root)
  await faults.shiftClock(-MINUTE)
  await child.call("shell", { command: "true" }, child.hanging)
  await child.finish("The answer.")

  const done = { state: "idle", outcome: "succeeded" }
  expect(await allNotices(root, child)).toMatchObject([{ text: expect.stringContaining(">\nThe answer.\n</") }])
  expect(await child.record()).toMatchObject(done)
  await lab.restart()
  expect(await child.record()).toMatchObject(done)
  expect(await allStates(root, child)).toEqual(["completed"])
})

test("a run that starts at an earlier time than the one before is still the last, with its own result", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  await child.finish("The first answer.")
  await root.rested()
  await faults.shiftClock(-MINUTE)
  await root.call("subagent_send", { sessionID: child.id, prompt: "Once more." })
  ;(await child.step()).fail(401)
  await root.notice(child, { nth: 2 })

  const notices = await allNotices(root, child)
  expect(notices.map((notice) => notice.state)).toEqual(["completed", "error"])
  expect(notices[1].text).not.toContain("The first answer.")
  expect(await child.record()).toMatchObject({ state: "idle", outcome: "failed", ending: { reason: "failed" } })
})

test("a step of the clock in either direction is no time that a child was quiet", async () => {
  const root = await lab.root()
  const child = await hung(root)
  for (const shift of [60 * MINUTE, -60 * MINUTE]) {
    await faults.shiftClock(shift)
    const record = await child.record()
    expect(record.state).toBe("running")
    expect(record.quietMs).toBeGreaterThanOrEqual(0)
    expect(record.quietMs).toBeLessThan(30 * MINUTE)
  }
  child.hanging.text("Done.").end()
  await root.notice(child)
  expect(await allStates(root, child)).toEqual(["completed"])
})

test("a machine that sleeps for longer than the stall time-out stalls none of ten healthy children", async () => {
  const root = await rootWith(lab, "sleepy", stallAfter("4 seconds"))
  const steps = []
  const network = { up: true }
  const drip = setInterval(() => network.up && steps.forEach((step) => step.text(".")), 200)
  const children = []
  try {
    while (children.length < 10) {
      const child = await hung(root)
      children.push(child)
      steps.push(child.hanging)
    }
    const silent = await hung(root)
    network.up = false
    await Promise.all(steps.map((step) => step.text("!").received()))
    await faults.suspend(() => setTimeout(5_000))
    // What a provider sent meanwhile arrives only once the network is back, which is after the first timers.
    await root.snapshot()
    network.up = true

    await root.notice(silent, { state: "stalled" })
    expect(children.flatMap((child) => child.states())).not.toContain("stalled")
    expect((await root.notices()).map((notice) => notice.childID)).toEqual([silent.id])
  } finally {
    clearInterval(drip)
  }
})
