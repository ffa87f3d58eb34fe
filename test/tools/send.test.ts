import { describe, expect, test } from "vitest"
import { nesting, stallAfter, unheld } from "#lab/config"
import { importChild } from "#lab/import"
import { needs, sharedLab } from "#lab/vitest"
import { ADVICE, aLineWith, endingOf, inLine, inOrder, number, READING, SENT, STOP } from "../facts"
import { finished, hung, rootWith } from "../sessions"
import { endlessShell, halfWrite, ok, range, records, refused, statusOf, together, trusted, waiting } from "./support"

const lab = await sharedLab({ config: nesting })

const send = (parent, child, prompt, delivery?) =>
  parent.call("subagent_send", { sessionID: child.id, prompt, delivery })

/** A plugin that holds up each shell call and, once that is interrupted, its end, until the file `ended` exists. */
const slowToEnd = `
  import { existsSync, writeFileSync } from "node:fs"
  import { Effect } from "effect"
  const file = (name) => new URL("../../" + name, import.meta.url)
  const mark = (name) => Effect.sync(() => writeFileSync(file(name), "yes"))
  const ended = Effect.repeat(Effect.sleep(20), { until: () => existsSync(file("ended")) })
  const hold = Effect.andThen(mark("begun"), Effect.never).pipe(Effect.onInterrupt(() => Effect.andThen(mark("ending"), ended)))
  export default {
    id: "slow",
    effect: (ctx) => ctx.tool.hook("execute.before", (event) => (event.tool === "shell" ? hold : Effect.void)),
  }`

describe("subagent_send", () => {
  test("a finished child continues with its context, and a notice follows", async () => {
    const root = await lab.root()
    const child = await finished(root, "There are 12.")
    expect(await ok(send(root, child, "Name them."))).toMatch(inOrder(SENT.now, SENT.noticeFollows))
    const { request } = await child.finish("A to L.")
    expect(request.text).toMatch(/There are 12\.\nName them\.$/)
    expect(await root.notice(child)).toMatchObject({ state: "completed", text: expect.stringContaining("A to L.") })
  })

  test("steer joins the turn, queue follows it, and one notice holds both answers", async () => {
    const root = await lab.root()
    const child = await hung(root)
    expect(await ok(send(root, child, "Afterwards.", "queue"))).toMatch(SENT.afterTurn)
    expect(await ok(send(root, child, "Meanwhile."))).toMatch(SENT.afterStep)
    expect(await statusOf(root, child)).toMatchObject({
      pendingInbox: 2,
      inbox: [
        { delivery: "queue", excerpt: "Afterwards." },
        { delivery: "steer", excerpt: "Meanwhile." },
      ],
    })
    child.hanging.call("shell", { command: "true" }).end()
    const steered = (await child.step()).text("First answer.").end()
    expect(steered.request.news).toContain("Meanwhile.")
    expect(steered.request.text).not.toContain("Afterwards.")
    expect((await child.finish("Second answer.")).request.news).toBe("Afterwards.")
    expect((await root.notice(child)).text).toMatch(/First answer\.\s+Second answer\./)
    await root.idle()
    expect(await root.notices(child)).toHaveLength(1)
  })

  needs("inbox")("a follow-up parked at a hung child can be withdrawn, and is never replayed", async () => {
    const root = await lab.root()
    const child = await hung(root)
    const { inboxID } = (await send(root, child, "Wrong idea.")).metadata
    await ok(send(root, child, "Right idea."))
    const withdrawal = root.call("subagent_cancel", { sessionID: child.id, inboxID })
    const ask = await root.ask()
    expect(ask.request.metadata).toMatchObject({ sessionID: child.id, descendants: 0, queued: 1, inboxID })
    await ask.allow()
    expect(await ok(withdrawal)).toMatch(inLine(STOP.withdrew, inboxID))
    expect(await ok(root.call("subagent_cancel", { sessionID: child.id, inboxID }))).toMatch(STOP.nothing)

    expect(await statusOf(root, child)).toMatchObject({ state: "running", pendingInbox: 1 })
    child.hanging.text("Still here.").end()
    expect((await child.finish()).request.news).toBe("Right idea.")
  })

  test("interrupt gets a parked follow-up through, keeps what was written, and gives one result", async () => {
    const root = await lab.root(trusted)
    const child = await hung(root)
    await halfWrite(lab, root, child, child.hanging.text("My findings"), "half a rep")
    await ok(send(root, child, "Parked."))
    expect(await ok(send(root, child, "Carry on.", "interrupt"))).toMatch(SENT.afterInterrupt)
    await child.hanging.closed

    const { request } = await child.finish("Finished.")
    for (const kept of ["My findings", "half a rep", "Parked.", "Carry on."]) expect(request.text).toContain(kept)
    await root.notice(child)
    await root.idle()
    expect((await root.notices(child)).map((notice) => notice.state)).toEqual(["completed"])
  })

  test("a second interrupt does not quote the first one's input again", async () => {
    const root = await lab.root(trusted)
    const child = await hung(root)
    await halfWrite(lab, root, child, child.hanging, "first try")
    await ok(send(root, child, "Again.", "interrupt"))
    await halfWrite(lab, root, child, await child.step(), "second try")
    await ok(send(root, child, "And again.", "interrupt"))
    const { news } = (await child.step()).request
    expect([news.includes("first try"), news.includes("second try")]).toEqual([false, true])
  })

  test("interrupt asks only about a live run, counts the children that end with it, and a refusal sends nothing", async () => {
    const root = await lab.root()
    const idle = await finished(root)
    await ok(send(root, idle, "Go on.", "interrupt"))
    expect(root.events("permission.asked")).toEqual([])

    const manager = await root.spawn({ agent: "manager", background: true })
    await hung(manager)
    const blocking = await hung(manager, { background: false })
    const call = send(root, manager, "Stop that.", "interrupt")
    const ask = await root.ask()
    expect(ask.request).toMatchObject({
      action: "subagent_cancel",
      save: ["manager"],
      metadata: { sessionID: manager.id, descendants: 1 },
    })
    await ask.reject("Let it work")
    expect(await refused(call)).toContain("Let it work")
    expect([blocking.hanging.open, await manager.inbox()]).toEqual([true, []])
  })

  test("interrupt ends the shell that the child is stuck in", async () => {
    const root = await lab.root(trusted)
    const child = await root.spawn({ background: true })
    const alive = await endlessShell(lab, child)
    await ok(send(root, child, "Skip that.", "interrupt"))
    expect((await child.step()).request.news).toContain("Skip that.")
    await lab.poll("the shell to end", () => !alive())
  })

  test("a caller that is interrupted while the child's run is ending still sends the prompt", async () => {
    lab.sandbox.write("slow/.opencode/plugins/slow.js", slowToEnd)
    const root = await rootWith(lab, "slow", trusted)
    const child = await root.spawn({ background: true })
    void child.call("shell", { command: "true" })
    await lab.poll("the call to start", () => lab.sandbox.read("slow/begun"))
    void send(root, child, "Skip that.", "interrupt")
    await lab.poll("the call to be told to end", () => lab.sandbox.read("slow/ending"))
    await root.interrupt()
    lab.sandbox.write("slow/ended", "")
    expect((await child.finish()).request.news).toContain("Skip that.")
    expect((await root.notice(child)).state).toBe("completed")
  })

  test("a queued message outlasts an interrupt, and two interrupts at once lose neither prompt", async () => {
    const root = await lab.root(trusted)
    const child = await hung(root)
    await ok(send(root, child, "Queued.", "queue"))
    await root.hold().prompt("Get through.")
    const interrupt = (prompt) => ["subagent_send", { sessionID: child.id, prompt, delivery: "interrupt" }]
    await together(root, [interrupt("First."), interrupt("Second.")])
    root.respond()
    child.respond((step) => step.text("Answered.").end())
    await root.notice(child)
    await child.idle()
    for (const prompt of ["First.", "Second.", "Queued."]) expect(child.requests().at(-1).text).toContain(prompt)
    expect((await root.notices(child)).map((notice) => notice.state)).toEqual(["completed"])
  })

  test("a follow-up that must wait for a retry says so", async () => {
    const root = await lab.root()
    const child = await hung(root)
    child.hanging.fail(429, { retryAfterMs: 600_000 })
    await child.event("session.retry.scheduled")
    expect(await ok(send(root, child, "Hello?"))).toMatch(SENT.afterRetry)
  })

  test("a grandchild is not sent to behind its parent's back", async () => {
    const root = await lab.root()
    const manager = await root.spawn({ agent: "manager", background: true })
    const grandchild = await hung(manager)
    expect(await refused(send(root, grandchild, "Hello."))).toMatch(inLine('"sessionID"', manager.id, "subagent_fork"))
    expect(await grandchild.inbox()).toEqual([])
  })
})

describe("subagent_wait", () => {
  const states = (text) => records(text).map((record) => [record.sessionID, record.state])

  test("with nothing unfinished it returns at once", async () => {
    const root = await lab.root()
    const child = await finished(root)
    expect(await ok(root.call("subagent_wait"))).toMatch(READING.noSubagents)
    expect(await endingOf(root.call("subagent_wait", { sessionIDs: [child.id], timeout: 0 }))).toBe("done")
  })

  test("it waits for all, and their notices reach the step that gets its result", async () => {
    const root = await lab.root()
    const [first, second] = [await hung(root), await hung(root)]
    const { result } = await waiting(root, { sessionIDs: [first.id, second.id] })
    first.hanging.text("First result").end()
    await root.notice(first)
    second.hanging.fail(401, { message: "Second failure" })
    const { text, request } = await result
    expect(records(text).map((record) => record.outcome)).toEqual(["succeeded", "failed"])
    expect(await endingOf(result)).toBe("done")
    expect(request.news).toMatch(inOrder(text, "First result", "Second failure"))
  })

  test("until any returns with the first, and leaves the other running", async () => {
    const root = await lab.root()
    const [fast, slow] = [await hung(root), await hung(root)]
    const { result } = await waiting(root, { sessionIDs: [fast.id, slow.id], until: "any" })
    fast.hanging.text("Done.").end()
    expect(states(await ok(result))).toEqual([
      [slow.id, "running"],
      [fast.id, "idle"],
    ])
    expect(slow.hanging.open).toBe(true)
  })

  test("without IDs it takes the unfinished direct children, and a time-out cancels nothing", async () => {
    const root = await lab.root()
    await finished(root)
    const manager = await root.spawn({ agent: "manager", background: true })
    const grandchild = await hung(manager)
    await manager.finish()
    const call = root.call("subagent_wait", { timeout: 20 })
    const text = await ok(call)
    expect(states(text)).toEqual([[manager.id, "waiting"]])
    expect(await endingOf(call)).toBe("timeout")
    expect(grandchild.hanging.open).toBe(true)
    expect(records(await ok(root.call("session_timeline"))).at(-2)).toMatchObject({ status: "timed_out" })
  })

  test.each([
    ["held", {}],
    ["idle", unheld],
  ])("a child that is %s while its own child works is waited for until its last result", async (name, config) => {
    const root = await rootWith(lab, name, config)
    const manager = await root.spawn({ agent: "manager", background: true })
    const grandchild = await hung(manager)
    await manager.finish("Started it.")
    if (config === unheld) await root.notice(manager)
    const { result } = await waiting(root, { sessionIDs: [manager.id] })
    grandchild.hanging.text("Done.").end()
    await manager.finish("The real result")
    const { text, request } = await result
    expect(states(text)).toEqual([[manager.id, "idle"]])
    expect(request.news).toContain("The real result")
  })

  test("a command that a child leaves in the background holds a wait up only when nothing else is left", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    await child.call("shell", { command: `until test -e ${child.id}; do sleep 0.1; done`, background: true })
    const first = await waiting(root, { timeout: 30_000 })
    await child.finish("The build has started.")
    expect(await endingOf(first.result)).toBe("done")

    const other = await hung(root)
    const second = await waiting(root, { until: "any", timeout: 30_000 })
    other.hanging.text("Done.").end()
    expect(states(await ok(second.result))).toEqual([[other.id, "idle"]])

    const third = await waiting(root)
    lab.sandbox.write(child.id, "")
    await child.finish("It is built.")
    expect((await third.result).request.news).toContain("It is built.")
  })

  test("a wait ends when a child stalls, and a second wait outlasts that stall", async () => {
    const root = await rootWith(lab, "impatient", stallAfter("300 millis"))
    const child = await root.spawn({ background: true })
    // A running tool is no stall, so the child stays running until the wait has begun.
    void child.call("shell", { command: "until [ -e go ]; do sleep 0.05; done" })
    await child.event("session.tool.called")
    const first = await waiting(root)
    lab.sandbox.write("impatient/go", "")
    expect(states(await ok(first.result))).toEqual([[child.id, "stalled"]])
    expect(await endingOf(first.result)).toBe("stalled")

    expect(await endingOf(root.call("subagent_wait", { timeout: 20 }))).toBe("timeout")
    expect(await ok(root.call("subagent_send", { sessionID: child.id, prompt: "Hello?" }))).toMatch(
      inLine(SENT.afterStall, ADVICE.interrupt),
    )
  })

  test("a stall that begins while the parent's model writes the call ends that wait, and not the next", async () => {
    const root = await rootWith(lab, "impatient", stallAfter("300 millis"))
    const child = await root.spawn({ background: true })
    void child.call("shell", { command: "until [ -e stall ]; do sleep 0.05; done" })
    await child.event("session.tool.called")
    await root.idle()
    const [step] = await Promise.all([root.step(), root.prompt("Wait for it.")])
    // On a slow machine the child has stalled once already, before its shell call.
    const nth = (await root.notices(child)).length + 1
    lab.sandbox.write("impatient/stall", "")
    expect(await root.notice(child, { nth })).toMatchObject({ delivered: false })

    expect(await endingOf(root.call("subagent_wait", { timeout: 20 }, step))).toBe("stalled")
    expect(await endingOf(root.call("subagent_wait", { timeout: 20 }))).toBe("timeout")
  })

  test("a stall that ended the root's wait still ends that of the parent, which has not heard of it", async () => {
    const root = await rootWith(lab, "impatient", stallAfter("300 millis"))
    const manager = await root.spawn({ agent: "manager", background: true })
    const grandchild = await manager.spawn({ background: true })
    void grandchild.call("shell", { command: "until [ -e deep ]; do sleep 0.05; done" })
    await grandchild.event("session.tool.called")
    const step = await manager.step()
    const { result } = await waiting(root, { sessionIDs: [grandchild.id] })
    lab.sandbox.write("impatient/deep", "")
    expect(await endingOf(result)).toBe("stalled")

    expect(await endingOf(manager.call("subagent_wait", { timeout: 20 }, step))).toBe("stalled")
  })

  test("it counts the records that do not fit", async () => {
    const root = await lab.root()
    const children = await Promise.all(range(40).map(() => importChild(root, ["Task"], { title: "語".repeat(200) })))
    const ids = children.map((child) => child.id)
    const { length } = records(await ok(root.call("subagent_wait", { sessionIDs: ids })))
    const text = await ok(root.call("subagent_wait", { sessionIDs: ids.slice(0, length + 1) }))
    expect(text.split("\n").filter((line) => !line.startsWith("{"))).toEqual(aLineWith(number(1), "session_status"))
  })

  test("it returns when the user writes", async () => {
    const root = await lab.root()
    const child = await hung(root)
    const { result } = await waiting(root, { timeout: 1e30 })
    await root.prompt("Are you there?")
    const { text, request } = await result
    expect(states(text)).toEqual([[child.id, "running"]])
    expect(await endingOf(result)).toBe("user")
    expect(request.news).toMatch(inOrder(text, "Are you there?"))
  })

  test("a message that the user queues ends it too, and is said to come later", async () => {
    const root = await lab.root()
    await hung(root)
    const { result } = await waiting(root)
    await root.prompt("Later.", { delivery: "queue" })
    expect(await endingOf(result)).toBe("queued")
    expect(await ok(result)).toMatch(SENT.afterTurn)
  })

  test("an interrupted wait leaves the child running, and a deleted child ends one", async () => {
    const root = await lab.root()
    const child = await hung(root)
    await waiting(root)
    await root.interrupt()
    await root.idle()
    expect((await statusOf(root, child)).state).toBe("running")

    const { result } = await waiting(root)
    await child.remove()
    expect(await ok(result)).toMatch(inLine(number(1), STOP.deleted))
  })
})
