import { describe, expect, test } from "vitest"
import { nesting, rules, stallAfter } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { ALERT, inLine, inOrder } from "../facts"
import { rootWith } from "../sessions"
import { allNotices, allStates, gate } from "./tree"

const lab = await sharedLab({
  config: [nesting, rules("ask", "write", "edit")],
  // In the user's own config, which a project can override.
  files: { "~/.config/opencode/opencode.json": JSON.stringify(stallAfter("1 second")) },
})

/** Resolves once the stall time-out has passed on the server's own clock: a child that hangs from now on stalls. */
async function timeoutPasses(makeRoot = () => lab.root()) {
  const root = await makeRoot()
  const child = await root.spawn({ background: true })
  await root.notice(child, { state: "stalled" })
}

describe.concurrent("a silent child", () => {
  test("turns stalled, and its parent is woken with one notice that cancels nothing", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    const step = await child.step()
    const notice = await root.notice(child, { state: "stalled" })
    expect(notice.text).toMatch(inOrder('state="stalled"', ALERT.mayBeThinking, "session_messages"))
    await timeoutPasses()
    expect(await root.notices(child)).toMatchObject([{ state: "stalled", delivered: true }])
    expect((await child.record()).state).toBe("stalled")
    expect(step.open).toBe(true)
  })

  test("wakes its parent also after a `subagent` follow-up that found it in the background", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    const step = await child.step()
    const followUp = await root.spawn({ sessionID: child.id, prompt: "Any news?" })
    expect((await followUp.result).metadata.status).toBe("running")
    await root.notice(child, { state: "stalled" })
    await root.idle()
    const nth = (await root.notices(child)).length + 1
    step.call("read", { path: "." }).end()
    await root.notice(child, { nth })
    await timeoutPasses()
    expect((await root.notices(child)).filter((notice) => !notice.delivered)).toEqual([])
  })

  test.each([
    ["text", (step) => step.text("More")],
    ["reasoning", (step) => step.reasoning("More")],
    ["tool input", (step) => step.moreInput("M")],
  ])("recovers on %s, and can stall again", async (_, more) => {
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    const step = (await child.step()).toolInput("read", '{"path":"')
    await root.notice(child, { state: "stalled" })
    const before = child.states().length
    more(step)
    await lab.until("the second stall", () => child.states().slice(before).join().endsWith("running,stalled"))
    step.moreInput('"}').end()
    await child.finish("Late, but here.")
    expect((await allNotices(root, child)).at(-1).text).toContain("Late, but here.")
  })

  test.each([
    ["a retry", async (step) => step.fail(500)],
    ["a cut", (step) => step.text("Half").cut()],
    ["a tool call", async (step) => step.call("read", { path: "." }).end()],
  ])("stalls after %s too", async (_, before) => {
    const child = await (await lab.root()).spawn({ background: true })
    await before(await child.step())
    await child.step()
    expect((await child.reaches("stalled")).quietMs).toBeGreaterThan(0)
  })

  test("is reported to its own parent, not to the root", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true, agent: "manager" })
    const grandchild = await child.spawn({ background: true })
    child.respond((step) => step.text("Noted.").end())
    await child.notice(grandchild, { state: "stalled" })
    expect(await root.notices(grandchild)).toEqual([])
  })

  test("in the foreground is moved to the background, and its parent can wait for it", async () => {
    const root = (await lab.root()).hold()
    await root.prompt("Delegate.")
    const child = await root.spawn()
    const step = await child.step()
    const moved = await child.result
    expect(moved.text).toMatch(inLine("stalled", ALERT.moved, "subagent_wait"))
    expect(moved.request.text).toContain('state="stalled"')

    const waiting = root.call("subagent_wait")
    await root.event((event) => event.type === "session.tool.called" && event.data.id !== moved.callID)
    step.text("I was only thinking.").end()
    expect((await waiting).request.text).toContain("I was only thinking.")
    await root.finish()
    expect(await allStates(root, child)).toEqual(["stalled", "completed"])
  })

  test("in the foreground of another child frees only that child, which reports once the late result is in", async () => {
    const root = await lab.root()
    const child = await root.spawn({ background: true, agent: "manager" })
    const grandchild = await child.spawn()
    child.respond((step) => step.text(step.request.news.includes("Slow answer.") ? "It is in." : "Waiting.").end())
    const step = await grandchild.step()
    await child.reaches("waiting")
    step.text("Slow answer.").end()
    const results = (await allNotices(root, child)).filter((notice) => notice.state !== "stalled")
    expect(results).toMatchObject([{ state: "completed", text: expect.stringContaining("It is in.") }])
  })

  test("that was forked in the foreground frees its parent too", async () => {
    const root = await lab.root()
    const source = await root.spawn({ background: true })
    await source.finish()
    await root.notice(source, { state: "completed" })
    const fork = await root.launch("subagent_fork", { sessionID: source.id, prompt: "Go on." })
    await root.notice(fork, { state: "stalled" })
    await fork.finish("The fork's answer.")
    expect((await fork.result).text).toMatch(ALERT.moved)
    expect(await allStates(root, fork)).toEqual(["stalled", "completed"])
  })

  test("that was moved does not keep the user from its parent", async () => {
    const root = await lab.root()
    const child = await root.spawn()
    await root.notice(child, { state: "stalled" })
    await root.prompt("Are you there?")
    await lab.model.requests.until(
      (request) => request.sessionID === root.id && request.news.includes("Are you there?"),
    )
    await child.finish("Still here.")
    expect((await root.notice(child, { state: "completed" })).text).toContain("Still here.")
  })
})

describe.concurrent("it is no stall when", () => {
  /** On a busy machine the scripted model can itself be late for the first step, so only later states count. */
  async function outlasts(child, state) {
    await lab.until(`${child.id} to be ${state}`, () => child.states().at(-1) === state)
    const before = child.states().length
    await timeoutPasses()
    expect(child.states().slice(before)).not.toContain("stalled")
    expect((await child.record()).state).toBe(state)
  }

  test("a tool is slow", async () => {
    const child = await (await lab.root()).spawn({ background: true })
    const shell = gate(lab)
    ;(await child.step()).call("shell", { command: shell.command }).end()
    await child.event("session.tool.called")
    await outlasts(child, "running")
    shell.release()
  })

  test("an ask is open", async () => {
    const child = await (await lab.root()).spawn({ background: true })
    ;(await child.step()).call("write", { path: "a.md", content: "A" }).end()
    await outlasts(child, "needs_input")
  })

  test("a retry is delayed", async () => {
    const child = await (await lab.root()).spawn({ background: true })
    ;(await child.step()).fail(429, { retryAfterMs: 600_000 })
    await outlasts(child, "retrying")
  })

  test("a root's model is silent", async () => {
    const root = (await lab.root()).hold()
    await root.prompt("Think.")
    await root.step()
    await timeoutPasses()
    expect(root.events("session.inbox.enqueued")).toHaveLength(1)
    expect(root.states()).toEqual([])
  })
})

test("a tool input that streams for longer than the time-out is running, with a moving last activity", async () => {
  // Long enough that a pause of this process is not taken for one of the model.
  const slow = () => rootWith(lab, "slow", stallAfter("3 seconds"))
  const root = await slow()
  const child = await root.spawn({ background: true })
  const step = await (await child.step()).toolInput("write", '{"path":"slow.md","content":"').received()
  const first = await child.record()
  const drip = setInterval(() => step.moreInput("x"), 50)
  await timeoutPasses(slow).finally(() => clearInterval(drip))

  const last = await child.record()
  expect(last.state).toBe("running")
  expect(last.lastActivity > first.lastActivity).toBe(true)
  expect(child.states()).toEqual(["running"])
  expect(child.events().filter((event) => event.type.includes("input.delta"))).toEqual([])
})
