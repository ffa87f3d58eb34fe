import { expect, test } from "vitest"
import { nesting, rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { ADVICE, CALL, inLine, inOrder, number, REFUSAL, RESULT, STOP } from "../facts"
import { finished, hung } from "../sessions"
import { halfWrite, ok, range, refused, rule, statusOf, TOOLS, trusted } from "../tools/support"
import { completes, follow, narrow } from "./support"

const agents = {
  brief: { mode: "subagent", description: "Takes two steps", steps: 2 },
  careful: { mode: "subagent", description: "Asks first", ...rules("ask", "edit") },
}
const lab = await sharedLab({ config: [nesting, { agents }] })
const write = (child, path, step?) => child.call("write", { path, content: "Text." }, step)

test("a child that the user stopped is said to be so, with what it had done and no invitation to restart it", async () => {
  const root = await lab.root()
  const child = await hung(root)
  await write(child, "kept.md", child.hanging)
  await halfWrite(lab, root, child, await child.step(), "Half of it")
  await child.interrupt()
  const { text } = await root.notice(child)
  const draft = (await child.messages()).findLast((message) => message.type === "assistant")
  expect(text).toMatch(RESULT.stoppedByUser)
  expect(text).toMatch(inOrder(RESULT.changedFiles, '"kept.md"'))
  expect(text).toMatch(inLine(CALL.halfWritten, '"write"', '"report.md"', number(10), draft.id))
  expect(text + (await statusOf(root, child)).hint).not.toMatch(ADVICE.resume)
})

test("a call whose input is whole but invalid is not called half-written, in the result or in a fork's prompt", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  ;(await child.step()).toolInput("write", '{"path":"report.md","content":"Findings" oops}').end()
  await child.step()
  await lab.http.rpc("subagent", "cancel", { sessionIDs: [child.id] })
  const { text } = await root.notice(child)
  expect(text).toMatch(inLine("report.md", CALL.invalid, number(8)))
  expect(text).not.toMatch(CALL.halfWritten)
  const { sessionID } = await lab.http.rpc("subagent", "fork", { sessionID: child.id, prompt: "Go on." })
  const { request } = await lab.session(sessionID).finish()
  expect(request.text).toMatch(inLine('[tool call "write"', CALL.invalid, CALL.neverRan))
  expect(request.text).not.toMatch(inLine('[tool call "write"', CALL.halfWritten))
})

test("a parent that the user interrupted is not woken, and hears once in its next turn of its foreground child", async () => {
  const root = await lab.root()
  const manager = await root.spawn({ agent: "manager" })
  const worker = await manager.spawn()
  await (await worker.step()).text("So far.").received()
  await root.interrupt()
  await root.notice(manager)
  await root.rested()
  expect(root.requests()).toHaveLength(1)

  const { request } = await root.call("session_messages", { sessionID: worker.id })
  expect(request.text.match(/<subagent [^>]*state="cancelled"[^]*?<\/subagent>/g)).toEqual([
    expect.stringMatching(inOrder(manager.id, RESULT.parentInterrupted, "session_messages")),
  ])
  expect(request.news).toContain("So far.")
  expect([await root.notices(), await manager.notices()]).toMatchObject([[{ state: "cancelled" }], []])
})

test("a rejected ask is named in a foreground result and in the record", async () => {
  const root = await lab.root()
  const child = await root.spawn({ agent: "careful" })
  ;(await child.step()).call("write", { path: "no.md", content: "" }).end()
  await (await child.ask()).reject()
  const text = await refused(child.result)
  expect(text).toMatch(inLine(RESULT.rejectedByUser, '"edit: ', 'no.md"', /\bwrite\b/))
  await root.rested()
  expect((await statusOf(root, child)).rejected).toEqual({ tool: "write", summary: expect.stringContaining("no.md") })
  await follow(root, child, text)
  await completes(root, child)
})

test("an answer that the agent's step limit forced does not pass for a clean one", async () => {
  const root = await lab.root()
  const child = await root.spawn({ agent: "brief" })
  await write(child, "one.md")
  await child.finish("I did one of five.")
  const { text } = await child.result
  expect(text).toMatch(inOrder("I did one of five.\n", RESULT.outOfSteps, '"one.md"'))
  expect((await child.record()).ending).toEqual({ reason: "completed", cause: "agent_steps" })
  await follow(root, child, text)
  await completes(root, child)
  expect((await root.notice(child)).text).not.toMatch(RESULT.outOfSteps)
})

test("an answer that a content filter ended does not pass for a clean one", async () => {
  const root = await lab.root()
  const child = await hung(root)
  child.hanging.text("The first half").end({ finish: "content_filter" })
  const { state, text } = await root.notice(child)
  expect([state, text]).toEqual(["error", expect.stringMatching(inOrder(RESULT.blocked, "The first half"))])
  expect((await statusOf(root, child)).hint).toMatch(RESULT.blocked)
  await follow(root, child, text)
  await completes(root, child)
})

test("`files` has what a child's own calls changed in all its runs, and only when it is asked for by ID", async () => {
  const root = await lab.root()
  const [child, sibling] = [await hung(root), await hung(root)]
  await write(sibling, "sibling.md", sibling.hanging)
  await write(child, "./a.md", child.hanging)
  await child.call("edit", { path: "missing.md", oldString: "a", newString: "b" })
  await child.finish()
  await root.call("subagent_send", { sessionID: child.id, prompt: "More." })
  for (const path of ["b.md", "a.md"]) await write(child, path)
  const fork = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Go.", background: true })
  await write(fork, "fork.md")
  expect([(await statusOf(root, child)).files, (await statusOf(root, fork)).files]).toEqual([
    ["a.md", "b.md"],
    ["fork.md"],
  ])
  expect(await ok(root.call("session_status"))).not.toContain('"files":[')
})

test.for([
  ["subagent_fork", "input"],
  ["subagent_send", "input"],
  ["subagent_fork", "text"],
  ["subagent_send", "text"],
])(
  "%s goes on after 1 MB of %s on a model that takes 800 kB, and the child can read all of it",
  async ([tool, where]) => {
    const root = await lab.root(trusted)
    const child = await hung(root)
    const draft = `${range(20_000)
      .map((line) => `${tool} item ${line} `.padEnd(49, "."))
      .join("\n")}\nTHE END`
    if (where === "text") await child.hanging.text(draft).received()
    else await halfWrite(lab, root, child, child.hanging, JSON.stringify(draft).slice(1, -1), "THE END")
    const input = tool === "subagent_send" ? { delivery: "interrupt" } : { background: true }
    const next = await root.launch(tool, { sessionID: child.id, prompt: "Finish.", ...input })
    const step = await lab.waits.for(
      "a request that fits",
      () => new Promise((take) => narrow(lab, next, 800_000, take)),
    )
    next.respond()
    expect(step.request.text).toContain("THE END")

    const path = [...step.request.text.matchAll(/"([^"]+tool-output[^"]+)"/g)].at(-1)[1]
    expect(await ok(next.call("read", { path, offset: 10_001, limit: 1 }, step))).toContain("item 10000 ")
    await next.call("shell", { command: `cp '${path}' ${next.id}.md` })
    expect(lab.sandbox.read(`${next.id}.md`) === draft).toBe(true)
    await completes(root, next)
  },
)

test("ten children are stopped with one ask", async () => {
  const root = await lab.root()
  const children = []
  children.push(await root.spawn({ agent: "manager", background: true }))
  const below = await hung(children[0])
  while (children.length < 10) children.push(await hung(root))
  const sessionIDs = children.map((child) => child.id)
  const call = root.call("subagent_cancel", { sessionIDs: [below.id, ...sessionIDs, sessionIDs[1]] })
  const ask = await root.ask()
  expect(ask.request).toMatchObject({ metadata: { sessionIDs, running: 11, descendants: 1 } })
  await ask.allow()
  const headings = (await ok(call)).split("\n").filter((line) => STOP.cancelled.test(line))
  expect(headings.map((line) => /ses_\w+/.exec(line)[0]).toSorted()).toEqual(sessionIDs.toSorted())
  expect((await root.rested()).map((record) => record.outcome)).toEqual(Array(11).fill("interrupted"))
  expect([root.events("permission.asked").length, await root.notices()]).toEqual([1, []])
})

test("a deny for one of them, an unknown ID or a wrong mix of arguments stops none", async () => {
  const root = await lab.root({
    permissions: [rule("allow", "subagent_cancel"), rule("deny", "subagent_cancel", "manager")],
  })
  const [a, b] = [await hung(root), await hung(root, { agent: "manager" })]
  for (const [input, message] of [
    [{ sessionIDs: [a.id, b.id] }, "Permission denied"],
    [{ sessionIDs: [a.id, "ses_none"] }, inLine('"sessionIDs"', REFUSAL.notYours)],
    [{ sessionID: a.id, sessionIDs: [b.id] }, REFUSAL.exactlyOne],
    [{ sessionIDs: [] }, REFUSAL.exactlyOne],
    [{ sessionIDs: [a.id], inboxID: "msg_1" }, inLine('"inboxID"', '"sessionID"')],
  ])
    expect(await refused(root.call("subagent_cancel", input))).toMatch(message)
  expect([a.hanging.open, b.hanging.open]).toEqual([true, true])
})

test("the ten definitions take at most 7,000 bytes", async () => {
  const root = await lab.root()
  await finished(root)
  const ours = root.requests()[0].body.tools.filter((tool) => TOOLS.includes(tool.function.name))
  expect(ours).toHaveLength(10)
  expect(Buffer.byteLength(JSON.stringify(ours))).toBeLessThanOrEqual(7_000)
})
