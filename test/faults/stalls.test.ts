import { describe, expect, test } from "vitest"
import { nesting, rules, stallAfter } from "#lab/config"
import { justAnswer } from "#lab/model"
import { sharedLab } from "#lab/vitest"
import { ALERT } from "../facts"
import { allNotices, allStates } from "../notices/tree"
import { hung } from "../sessions"

const lab = await sharedLab({ config: [nesting, stallAfter("2 seconds"), rules("allow", "subagent_cancel")] })

const stalls = (child, count) =>
  lab.until(
    `stall ${count} of ${child.id}`,
    () => child.states().filter((state) => state === "stalled").length >= count,
  )

describe.concurrent("a compaction that hangs", () => {
  test("at the start of a run is a stall, with one notice", async () => {
    const root = await lab.root()
    const child = await hung(root)
    child.hanging.text("A long answer.").end({ tokens: { input: 5_000_000, output: 10 } })
    await root.notice(child, { state: "completed" })
    await root.idle()
    lab.model.scriptedCompactions.add(child.id)
    await root.call("subagent_send", { sessionID: child.id, prompt: "Go on." })
    const compaction = await child.step()
    expect(compaction.request.kind).toBe("compaction")

    await child.reaches("stalled")
    await root.notice(child, { state: "stalled" })
    child.respond(justAnswer)
    compaction.text("## Objective\n- Go on.\n\n## Next Move\n1. Answer.").end()
    expect(await allStates(root, child)).toEqual(["completed", "stalled", "completed"])
  })
})

describe.concurrent("one episode is one notice and one wake-up", () => {
  async function reportsOnce(root, child, step) {
    step.text("The answer.").end()
    await root.notice(child, { state: "completed" })
    expect(await allStates(root, child)).toEqual(["stalled", "completed"])
    expect(root.requests().filter((request) => request.news.includes('state="stalled"'))).toHaveLength(1)
  }

  test("when a stream goes quiet and resumes eight times", async () => {
    const root = await lab.root()
    const child = await hung(root)
    for (let count = 1; count <= 8; count++) {
      await stalls(child, count)
      child.hanging.text("More. ")
    }
    await reportsOnce(root, child, child.hanging)
  })

  test("when each try of a request hangs", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    for (let count = 1; count <= 3; count++) {
      const step = await child.step()
      await stalls(child, count)
      step.fail(500)
    }
    await reportsOnce(root, child, await child.step())
  })
})

describe.concurrent("a stalled foreground child that was moved to the background", () => {
  test("stops when the user interrupts its parent, and does not wake it", async () => {
    const root = await lab.root()
    const child = await hung(root, { background: false })
    await lab.model.requests.until((request) => request.sessionID === root.id && ALERT.moved.test(request.news))
    await root.interrupt()

    await child.event("session.execution.interrupted")
    await root.rested()
    expect(await child.record()).toMatchObject({ outcome: "interrupted", ending: { reason: "cancelled", by: "user" } })
    expect(root.events("session.execution.started")).toHaveLength(1)
    await lab.poll("its request to be dropped", () => !child.hanging.open)
  })

  /** Root, middle and leaf are all in the foreground. The leaf stalls, and the middle only ends its turn. */
  async function blockedRoot() {
    const root = await lab.root()
    const middle = await root.spawn({ agent: "manager" })
    const leaf = await middle.spawn()
    middle.respond((step) => step.text(step.request.news.includes("Late answer.") ? "It is in." : "I wait.").end())
    const hanging = await leaf.step()
    const told = await lab.model.requests.until(
      (request) => request.sessionID === root.id && request.news.includes('state="stalled"'),
    )
    expect(told.news).toContain(leaf.id)
    return { root, middle, leaf, hanging }
  }

  test("is reported to the root that its parent blocks, which can stop it", async () => {
    const { root, leaf } = await blockedRoot()
    expect((await root.call("subagent_cancel", { sessionID: leaf.id })).error).toBe(false)
    await root.rested()
    expect(await leaf.record()).toMatchObject({ state: "idle", outcome: "interrupted" })
  })

  test("still gets its late answer up to that root, once", async () => {
    const { root, middle, hanging } = await blockedRoot()
    hanging.text("Late answer.").end()
    await root.notice(middle, { state: "completed" })
    const results = (await allNotices(root, middle)).filter((notice) => notice.state !== "stalled")
    expect(results).toMatchObject([{ text: expect.stringContaining("It is in.") }])
  })
})
