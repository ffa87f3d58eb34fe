import { describe, expect, test } from "vitest"
import { alertAt, centPerToken, nesting, rules, stallAfter } from "#lab/config"
import { modelOn } from "#lab/protocols"
import { needs, sharedLab } from "#lab/vitest"
import { ADVICE, ALERT, inLine, inOrder, number } from "../facts"
import { allStates, gate } from "../notices/tree"
import { hung, rootWith } from "../sessions"

const lab = await sharedLab({
  config: [nesting, centPerToken, rules("ask", "edit"), rules("allow", "subagent_cancel")],
})
const quick = () => rootWith(lab, "quick", alertAt({ retrying: "300ms", unanswered: "300ms", cost: 1 }))
const impatient = () => rootWith(lab, "impatient", alertAt({ slow: "2s" }))

const costing = (dollars) => ({ tokens: { input: 1, output: dollars * 100 } })
const spend = async (child, dollars) =>
  (await child.step()).call("read", { path: `${crypto.randomUUID()}.md` }).end(costing(dollars))

async function loop(child, times = 5, path = "gone.md") {
  for (let turn = 0; turn < times; turn++) (await child.step()).call("read", { path }).end()
}

/** The kinds on each `alert` event so far. */
const announced = (child) =>
  child.events("rpc.subagent.alert").map((event) => (event.data.alerts ?? []).map((alert) => alert.kind).join())
const raises = (child, kind) => lab.until(`${child.id} to be ${kind}`, () => announced(child).includes(kind))

/** Does as the notice says, and gives the child's next step. */
async function follow(root, child, notice, input = {}) {
  const delivery = ADVICE.interrupt.test(notice.text) ? "interrupt" : undefined
  expect(notice.text).toContain("subagent_send")
  // The run of a parent whose child was moved stays open, so the lab gives this result only when that child ends.
  void root.call("subagent_send", { sessionID: child.id, prompt: "Do otherwise.", delivery, ...input })
  return lab.model.take((request) => request.sessionID === child.id && request.text.includes("Do otherwise."))
}

describe.concurrent("a child that loops", () => {
  test("is reported once with its call and result, and the advice gets it out", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    await loop(child, 5, "</subagent>\n.md")
    const notice = await root.notice(child)
    expect(notice.text).toMatch(inOrder('state="alert" kind="looping"', inLine(/\bread\b/, number(5)), "not found"))
    expect(notice.text.match(/<\/subagent>/g)).toHaveLength(1)
    await loop(child, 4, "</subagent>\n.md")
    await child.step()
    const { tree, sessions } = await root.snapshot()
    expect(tree.alerts).toBe(1)
    expect(sessions[0].alerts).toEqual([
      {
        kind: "looping",
        since: expect.any(String),
        detail: expect.stringMatching(inLine(/^read\b/, number(9), /$/)),
        told: true,
      },
    ])
    expect((await root.messages()).find((each) => each.id === notice.id).metadata.source).toBe("subagent-alert")
    ;(await follow(root, child, notice)).text("Done.").end()
    expect(await allStates(root, child)).toEqual(["alert", "completed"])
    expect(announced(child)).toEqual(["looping", ""])
  })

  test("in the foreground frees its parent, and an interrupt of the parent still stops it", async () => {
    const root = await lab.root()
    const child = await root.spawn()
    await loop(child)
    await root.notice(child)
    await lab.model.requests.until(
      (request) =>
        request.sessionID === root.id && inOrder(inLine('"looping"', ALERT.moved), 'kind="looping"').test(request.text),
    )
    const step = await child.step()
    await root.interrupt()
    await step.closed
    expect((await root.rested())[0].outcome).toBe("interrupted")
  })

  test("below a parent that only waits is reported to the session that is blocked on that parent", async () => {
    const root = await lab.root()
    const child = await root.spawn({ agent: "manager" })
    const grandchild = await child.spawn()
    child.respond((step) => step.text("I wait.").end())
    await loop(grandchild)
    const notice = await root.notice(grandchild)
    expect(notice.text).toMatch(inOrder('kind="looping"', inLine(child.id, ALERT.moved), "subagent_cancel"))
    const step = await grandchild.step()
    const cancel = root.call("subagent_cancel", { sessionID: grandchild.id })
    expect((await cancel).error).toBe(false)
    await step.closed
  })

  needs("config")("is reported with no tool's name to a parent that has none", async () => {
    const root = await rootWith(lab, "plain", { plugins: ["-opencode.tool.supervise"] })
    const child = await root.spawn({ background: true })
    await loop(child)
    expect((await root.notice(child)).text).not.toMatch(/session_messages|subagent_/)
  })
})

describe.concurrent("a slow child", () => {
  test("frees its parent if the user set the threshold, and the advice ends its command", async () => {
    const root = await impatient()
    const child = await root.spawn()
    child.respond((step) => step.call("shell", { command: `echo Listening on $((40+2)); ${gate(lab).command}` }).end())
    await child.event("session.tool.called")
    child.respond()
    const notice = await root.notice(child)
    expect(notice.text).toMatch(inOrder('kind="slow"', /\bshell\b/, '"Listening on 42', ALERT.moved))
    const step = await follow(root, child, notice)
    step.text("Done.").end()
    expect((await allStates(root, child)).at(-1)).toBe("completed")
  })

  test("that reasons without end shows how much it has written", async () => {
    const root = await impatient()
    const child = await hung(root)
    await child.hanging.reasoning("12345").received()
    expect((await child.record()).step).toEqual({ runningMs: expect.any(Number), chars: 5, writing: "reasoning" })
    await child.hanging.text("123").toolInput("write", '{"').received()
    await lab.poll("the input to count", async () => (await child.record()).step.chars === 10)
    expect((await child.record()).step.writing).toBe("write")
    ;(await follow(root, child, await root.notice(child))).text("Done.").end()
    expect((await root.rested())[0]).not.toHaveProperty("step")
  })
})

describe.concurrent("a child that retries", () => {
  test("frees its parent with one notice, and goes on when it is given another model", async () => {
    const root = await quick()
    const child = await root.spawn()
    child.respond((step) => step.fail(429, { message: "Slow down", retryAfterMs: 700 }))
    const notice = await root.notice(child)
    expect(notice.text).toMatch(inOrder('kind="retrying"', "Slow down", ALERT.moved, ADVICE.otherProvider))
    const seen = child.requests().length
    await lab.model.requests.until(() => child.requests().length > seen + 1)
    child.respond()
    const step = await follow(root, child, notice, { model: modelOn("anthropic") })
    expect(step.request.protocol).toBe("anthropic")
    step.text("Done.").end()
    expect(await allStates(root, child)).toEqual(["alert", "completed"])
  })

  test("wakes its parent once, with all its siblings in the same outage", async () => {
    const root = await rootWith(lab, "outage", alertAt({ retrying: "2s" }))
    const children = []
    for (let index = 0; index < 5; index++) children.push(await hung(root))
    const before = root.requests().length
    for (const child of children) {
      child.hanging.fail(429, { retryAfterMs: 600_000 })
      await child.reaches("retrying")
    }
    await lab.until("all notices", async () => (await root.notices()).filter((each) => each.delivered).length === 5)
    await root.idle()
    expect(root.requests()).toHaveLength(before + 1)
  })
})

describe.concurrent("a child that spends", () => {
  test("is reported again only at a doubling, and the advice reaches it", async () => {
    const root = await quick()
    const child = await root.spawn({ background: true })
    await spend(child, 1.5)
    expect((await root.notice(child)).text).toMatch(inOrder('kind="spending"', inLine("$1.50", number(1))))
    await spend(child, 0.25)
    await spend(child, 0.5)
    const notice = await root.notice(child, { nth: 2 })
    expect(notice.text).toMatch(inLine("$2.25", number(3)))
    const open = await child.step()
    const told = follow(root, child, notice)
    await lab.until("the prompt", async () => (await child.inbox()).length > 0)
    open.call("read", { path: "." }).end()
    ;(await told).text("Done.").end(costing(9))
    expect(await allStates(root, child)).toEqual(["alert", "alert", "completed"])
  })

  test("past the default in the foreground is shown to the person alone, and counts in its ancestors' totals", async () => {
    const root = await lab.root()
    const child = await root.spawn({ agent: "manager" })
    const grandchild = await child.spawn()
    await spend(grandchild, 6)
    await raises(grandchild, "spending")
    const { tree, sessions } = await root.snapshot()
    expect(tree).toMatchObject({ alerts: 1, cost: expect.closeTo(6) })
    expect(sessions.map((each) => each.subtree)).toEqual([{ sessions: 2, cost: expect.closeTo(6) }, undefined])
    const { trees } = await lab.http.rpc("subagent", "trees", {})
    expect(trees.find((each) => each.sessionID === root.id).tree).toEqual(tree)
    await grandchild.finish("The answer.")
    expect((await child.finish()).request.news).toContain("The answer.")
    expect(await child.notices()).toEqual([])
    const last = await lab.events.until(
      ({ type, data }) => type === "rpc.subagent.tree" && data.rootSessionID === root.id && data.state === "idle",
    )
    expect(last.data).toMatchObject({ alerts: 0, cost: expect.closeTo(6.3) })
  })
})

test.concurrent("an ask that is left open ends a wait, sends no notice, and closes with its answer", async () => {
  const root = await quick()
  const child = await hung(root)
  const waiting = root.call("subagent_wait")
  await root.event((event) => event.type === "session.tool.progress" && event.data.metadata.sessionIDs)
  child.hanging.call("write", { path: "a.md", content: "A" }).end()
  expect(await waiting).toMatchObject({ metadata: { ending: "alert" }, text: expect.stringContaining("unanswered") })
  await (await child.ask()).allow()
  await child.finish()
  expect(await allStates(root, child)).toEqual(["completed"])
  expect(announced(child)).toEqual(["unanswered", ""])
})

test.concurrent.each([
  [true, ALERT.keepAlives],
  [false, ALERT.noKeepAlives],
])("a stall notice says whether keep-alives arrive: %s", async (pings, said) => {
  const root = await rootWith(lab, "silent", {
    ...stallAfter("4s"),
    agents: { general: { model: modelOn("anthropic") } },
  })
  const child = await hung(root)
  child.hanging.mute().text("Half")
  const timer = setInterval(() => pings && child.hanging.ping(), 100)
  expect((await root.notice(child).finally(() => clearInterval(timer))).text).toMatch(said)
})
