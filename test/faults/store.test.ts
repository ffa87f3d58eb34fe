import { setTimeout } from "node:timers/promises"
import { describe, expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { faultFiles, Faults } from "#lab/faults"
import { sharedLab } from "#lab/vitest"
import { supervision } from "../limits/support"
import { allNotices } from "../notices/tree"
import { finished, hung } from "../sessions"

// With rescue on, a step that the store fails is taken up again: see full-disk.test.ts.
const config = [nesting, rules("allow", "subagent_cancel"), supervision({ rescue: false })]
const lab = await sharedLab({ config, files: faultFiles })
const faults = new Faults(lab)

/** Mends the fault also when the test fails, so that it does not reach the next one. */
async function during(started, body) {
  const fault = await started
  await body(fault).finally(() => fault.mend())
}

const refuseInbox = (...parents) =>
  faults.refuseWrites("session_inbox", `new.session_id in (${parents.map(({ id }) => `'${id}'`)})`)

const result = (state, text) => ({ state, text: expect.stringContaining(text) })

describe("when the store cannot be read just as a child ends", () => {
  test("a foreground call returns the answer", async () => {
    const root = await lab.root()
    const child = await hung(root, { background: false })
    const fault = await faults.failReads(1_000, child)
    child.hanging.text("The answer.").end()
    await fault.bitten()

    expect((await child.result).text).toMatch(/state="completed">\nThe answer\.\n<\/subagent>/)
    expect(await allNotices(root, child)).toEqual([])
  })

  test("a background child's notice has the answer", async () => {
    const root = await lab.root()
    const child = await hung(root)
    const fault = await faults.failReads(1_000, child)
    child.hanging.text("The answer.").end()
    await fault.bitten()

    // The lab cannot read the store either, until the notice shows that it is back.
    await lab.model.requests.until((request) => request.sessionID === root.id && request.news.includes('state="'))
    expect(await allNotices(root, child)).toMatchObject([result("completed", ">\nThe answer.\n</subagent>")])
  })

  test("a foreground call returns the answer also if only our own records are out of reach", async () => {
    const root = await lab.root()
    const child = await hung(root, { background: false })
    await during(faults.hide("kv"), async (fault) => {
      await Promise.all([child.event("session.execution.succeeded"), child.hanging.text("The answer.").end()])
      await fault.bitten(2)
    })

    expect((await child.result).text).toContain("The answer.")
    expect(await allNotices(root, child)).toEqual([])
    expect(await child.record()).toMatchObject({ state: "idle", outcome: "succeeded" })
  })
})

describe("when the parent's inbox cannot be written", () => {
  /** A child of each kind that reports with a notice: one launched in the background, and one that a user prompts. */
  async function reporters() {
    const root = await lab.root()
    const prompted = await finished(root)
    const launched = await root.spawn({ background: true })
    await prompted.prompt("Once more.")
    const finish = () => Promise.all([launched, prompted].map((child) => child.finish(`Answer of ${child.id}.`)))
    return { root, children: [launched, prompted], finish }
  }

  async function eachArrivesOnce(root, children) {
    for (const child of children) await root.notice(child)
    for (const child of children)
      expect(await allNotices(root, child)).toMatchObject([result("completed", `Answer of ${child.id}.`)])
  }

  test("for 15 seconds, each result arrives once when it is back, and wakes the parent", async () => {
    const { root, children, finish } = await reporters()
    await during(refuseInbox(root), async (fault) => {
      await finish()
      await fault.bitten()
      // No event would show a sender that gives up after some time.
      await setTimeout(15_000)
    })

    await eachArrivesOnce(root, children)
    expect(root.requests().at(-1).text).toContain(`Answer of ${children[0].id}.`)
  })

  test("until the server dies, each result arrives once at the next start", async () => {
    const { root, children, finish } = await reporters()
    await during(refuseInbox(root), async (fault) => {
      await finish()
      await fault.bitten(2)
      await lab.server.kill()
    })

    await lab.restart()
    await eachArrivesOnce(root, children)
    await lab.restart()
    await eachArrivesOnce(root, children)
  })
})

test("when the server dies between the cancel of a grandchild and its parent's result, that arrives once", async () => {
  const root = await lab.root()
  const middle = await root.spawn({ background: true, agent: "manager" })
  const grandchild = await hung(middle)
  await middle.finish("It goes on below.")
  await during(refuseInbox(middle), async (fault) => {
    root.call("subagent_cancel", { sessionID: grandchild.id })
    await fault.bitten()
    await lab.server.kill()
  })

  for (const start of [1, 2]) {
    await lab.restart()
    await middle.notice(grandchild)
    expect(await middle.notices(grandchild), `after start ${start}`).toMatchObject([{ state: "cancelled" }])
  }
  expect(await grandchild.record()).toMatchObject({ state: "idle", ending: { reason: "cancelled", by: "agent" } })
})

// A write waits five seconds for the lock, so two failures are a lock of 10 s and six one of 30 s. Here it waits less.
describe.each([1, 2, 6])("when another process holds the write lock for %i writes as a child finishes", (writes) => {
  async function locked(child) {
    await child.hanging.text("The answer.").received()
    await during(faults.lock(300), async (fault) => {
      child.hanging.end()
      await fault.bitten(writes)
    })
  }

  /** opencode fails a run whose step it cannot store. If it got by, there is no cause to give. */
  async function tellsAll(child, text) {
    const record = await child.record()
    expect(record.state).toBe("idle")
    expect(text).toContain("The answer.")
    if (record.outcome !== "succeeded") expect(text).toContain("database is locked")
  }

  test("its parent gets one notice, with the answer and the whole cause", async () => {
    const root = await lab.root()
    const child = await hung(root)
    await locked(child)

    const { text } = await root.notice(child)
    expect(await allNotices(root, child)).toHaveLength(1)
    await tellsAll(child, text)
  })

  test("a foreground call returns them", async () => {
    const root = await lab.root()
    const child = await hung(root, { background: false })
    await locked(child)

    const { text } = await child.result
    expect(await allNotices(root, child)).toEqual([])
    await tellsAll(child, text)
  })
})
