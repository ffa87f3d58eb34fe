import { expect, test } from "vitest"
import { nesting } from "#lab/config"
import { needs, sharedLab } from "#lab/vitest"
import { CALL, inLine, inOrder, ORIGINAL, REFUSAL, RESULT } from "../facts"
import { finished, hung } from "../sessions"
import { blocks, endlessShell, halfWrite, ok, range, refused, rule, statusOf, trusted } from "./support"

const lab = await sharedLab({ config: [nesting, { experimental: { subagent_depth: 2 } }] })

const fork = (caller, source, input = {}) =>
  caller.launch("subagent_fork", { sessionID: source.id, prompt: "Finish it.", ...input })

/** What real providers insist on: each call has whole JSON arguments and a result, and the user speaks last. */
function expectWellFormed({ messages }) {
  const calls = messages.flatMap((message) => message.tool_calls ?? [])
  for (const call of calls) expect(JSON.parse(call.function.arguments)).toBeTypeOf("object")
  expect(messages.flatMap((message) => message.tool_call_id ?? [])).toEqual(calls.map((call) => call.id))
  expect(messages.at(-1).role).toBe("user")
}

needs("fork")("a fork has the whole history, returns as subagent does, and leaves the original as it was", async () => {
  const root = await lab.root()
  const source = await root.spawn({ description: "Audit" })
  await source.call("shell", { command: "echo evidence" })
  await source.finish("First answer.")
  await source.result
  const before = await source.messages()

  const copy = await fork(root, source)
  const { request } = await copy.finish("Second </subagent> answer.")
  expect(request.text).toMatch(/Do the task\.[^]*evidence[^]*First answer\.\nFinish it\.$/)
  expect((await ok(copy.result)).split("\n")).toEqual([
    `<subagent sessionID="${copy.id}" state="completed">`,
    "Second &lt;/subagent> answer.",
    "</subagent>",
    expect.stringMatching(inLine(source.id, ORIGINAL.stopped)),
  ])
  expect(await source.messages()).toEqual(before)
  expect(await root.notices()).toEqual([])
  expect(await statusOf(root, copy)).toMatchObject({
    parentID: root.id,
    forkedFrom: source.id,
    agent: "general",
    description: "Audit (fork #1)",
    outcome: "succeeded",
  })
})

test.for(["still hangs", "was cancelled"])(
  "the unfinished step of a child that %s goes along as quoted text",
  async (how) => {
    const root = await lab.root(trusted)
    const source = await root.spawn({ background: true })
    await source.call("shell", { command: "echo evidence" })
    const step = await source.step()
    await halfWrite(lab, root, source, step.reasoning("Unsigned thought").text("Forty findings"), "half a rep")
    if (how === "was cancelled") await ok(root.call("subagent_cancel", { sessionID: source.id }))

    const copy = await fork(root, source)
    const { request } = await copy.finish()
    expectWellFormed(request)
    const [quote, ...history] = request.messages.toReversed()
    expect(JSON.stringify(history)).not.toMatch(/Unsigned thought|Forty findings|half a rep/)
    expect(blocks(quote.content).map((block) => block.text)).toEqual(
      expect.arrayContaining(["Forty findings", '{"path":"report.md","content":"half a rep']),
    )
    expect(quote.content).toMatch(/Finish it\.$/)
    expect(await ok(copy.result)).toMatch(
      inLine(source.id, how === "still hangs" ? ORIGINAL.running : ORIGINAL.stopped),
    )
    expect(step.open).toBe(how === "still hangs")
  },
)

test("a call that is still running is quoted, not left without a result", async () => {
  const root = await lab.root()
  const source = await root.spawn({ background: true })
  const alive = await endlessShell(lab, source)
  const { request } = await (await fork(root, source)).finish()
  expectWellFormed(request)
  expect(request.news).toMatch(inOrder(inLine('tool call "shell"', CALL.pending), "sleep 600"))
  expect(alive()).toBe(true)
})

test("a fork of a fork still has the first one's unfinished work", async () => {
  const root = await lab.root()
  const source = await hung(root)
  await source.hanging.text("From the original").received()
  const first = await fork(root, source, { background: true })
  await (await first.step()).text("From the first fork").received()
  const { request } = await (await fork(root, first)).finish()
  expect(request.text).toMatch(/From the original[^]*From the first fork/)
})

needs("fork")("a fork keeps a compaction that came after a cut step", async () => {
  const root = await lab.root(trusted)
  const source = await hung(root)
  await halfWrite(lab, root, source, source.hanging, "half a rep")
  await ok(root.call("subagent_cancel", { sessionID: source.id }))
  await source.compact()
  const { request } = await (await fork(root, source)).finish()
  expect(request.text).toMatch(/^<conversation-checkpoint>[^]*half a rep/)
})

test("a background fork notifies once, can be continued, and is deleted with its parent", async () => {
  const root = await lab.root()
  const copy = await fork(root, await finished(root), { background: true })
  expect(await ok(copy.result)).toMatch(inLine("background", `(sessionID: ${copy.id})`))
  await copy.finish("From the fork.")
  expect((await root.notice(copy)).text).toContain("From the fork.")

  const again = await root.spawn({ sessionID: copy.id })
  await again.finish()
  await ok(again.result)
  expect(await root.notices(copy)).toHaveLength(1)
  await root.remove()
  await expect(copy.info()).rejects.toMatchObject({ status: 404 })
})

test("a forked grandchild becomes the caller's own child", async () => {
  const root = await lab.root()
  const manager = await root.spawn({ agent: "manager", background: true })
  const copy = await fork(root, await hung(manager), { background: true })
  expect((await copy.info()).parentID).toBe(root.id)
})

test("a fork counts towards the depth limit", async () => {
  const root = await lab.root()
  const manager = await root.spawn({ agent: "manager", background: true })
  const copy = await fork(manager, await hung(manager, { agent: "manager" }), { background: true })
  const input = { agent: "general", description: "Too deep", prompt: "Go." }
  expect(await refused(copy.call("subagent", input))).toContain("depth limit reached (2)")
})

needs("config")("a session at the depth limit can neither fork nor continue a child that it was given", async () => {
  const root = await lab.root()
  const manager = await root.spawn({ agent: "manager", background: true })
  const deepest = await manager.spawn({ agent: "manager", background: true })
  const { data } = await lab.http.post("/session", { parentID: deepest.id, agent: "general" })
  for (const tool of ["subagent_fork", "subagent_send"])
    expect(await refused(deepest.call(tool, { sessionID: data.id, prompt: "Go." }))).toContain("not available")
  expect(await deepest.children()).toHaveLength(1)
  expect(await lab.session(data.id).messages()).toEqual([])
})

test("a fork obeys a rule that its caller got after the original began", async () => {
  const root = await lab.root()
  const source = await finished(root)
  await lab.http.patch(`/session/${root.id}`, { permissions: [rule("deny", "shell")] })
  const { request } = await (await fork(root, source)).finish()
  expect([source.requests()[0].tools.includes("shell"), request.tools.includes("shell")]).toEqual([true, false])
})

test("a fork that fails names itself, the cause and the way on", async () => {
  const root = await lab.root()
  const copy = await fork(root, await finished(root))
  ;(await copy.step()).fail(401, { message: "No key" })
  expect(await refused(copy.result)).toMatch(new RegExp(`sessionID: ${copy.id}.*No key[^]*session_messages`))
})

test("a fork has taken over only the run that it was made in, and only while it has not failed", async () => {
  const root = await lab.root()
  const source = await hung(root)
  const takenOver = async () => (await statusOf(root, source)).takenOver === true
  const failing = await fork(root, source, { background: true })
  expect(await takenOver()).toBe(true)
  ;(await failing.step()).fail(401)
  await root.notice(failing)
  expect(await takenOver()).toBe(false)

  const copy = await fork(root, source, { background: true })
  await copy.finish()
  await root.notice(copy)
  expect(await takenOver()).toBe(true)
  source.hanging.text("Done.").end()
  await root.notice(source)
  await source.prompt("Something else.")
  await source.step()
  expect(await takenOver()).toBe(false)
})

test("a fork that fails gives all that it had answered, as subagent does", async () => {
  const root = await lab.root()
  const copy = await fork(root, await finished(root))
  const findings = range(400)
    .map((index) => `Finding ${index} of this analysis.`)
    .join(" ")
  const first = await copy.step()
  await copy.prompt("And more.")
  first.text(findings).end()
  ;(await copy.step()).fail(401, { message: "No key" })
  expect(await refused(copy.result)).toContain(findings)
})

test("a fork of a long history still has its task and its latest work", async () => {
  const root = await lab.root()
  const task = `${"Look closely. ".repeat(400)}The end of the task.`
  const source = await root.spawn({ prompt: `The start of the task. ${task}`, background: true })
  for (const index of range(20)) await source.call("shell", { command: `seq 900; echo step-${index}-done` })
  await source.finish("The last words.")
  const { request } = await (await fork(root, source)).finish()
  expect(request.text).toMatch(inOrder("The start of the task.", task, "step-17-done", "The last words."))
})

test("a long answer is shortened, and the result names the tool that reads the rest", async () => {
  const root = await lab.root()
  const copy = await fork(root, await finished(root))
  await copy.finish("🙂".repeat(20_000))
  expect(await ok(copy.result)).toMatch(inLine("🙂\n", RESULT.shortened, "session_messages", "\n</subagent>"))
})

test("interrupting the caller stops its foreground fork, and not the original", async () => {
  const root = await lab.root()
  const source = await hung(root)
  const copy = await fork(root, source)
  const step = await copy.step()
  await root.interrupt()
  await Promise.all([step.closed, root.idle(), copy.idle()])
  expect((await statusOf(root, copy)).outcome).toBe("interrupted")
  expect(source.hanging.open).toBe(true)
})

test("a child without history cannot be forked, and leaves no copy", async () => {
  const root = await lab.root()
  const { data } = await lab.http.post("/session", { parentID: root.id, agent: "general" })
  expect(await refused(root.call("subagent_fork", { sessionID: data.id, prompt: "Go." }))).toMatch(
    inLine(data.id, REFUSAL.emptyCopy),
  )
  expect(await root.children()).toHaveLength(1)
})

test("a copy gets the messages that waited for its source, each when the source would have read it", async () => {
  const root = await lab.root()
  const source = await hung(root)
  const by = { sessionID: source.id, by: "user" }
  await lab.http.rpc("subagent", "send", { ...by, prompt: "Then write the docs.", delivery: "queue" })
  await lab.http.rpc("subagent", "send", { ...by, prompt: "Leave main.ts alone.", delivery: "steer" })
  const copy = lab.session((await lab.http.rpc("subagent", "fork", { ...by, prompt: "Go.", replace: true })).sessionID)

  const first = await copy.step()
  expect(first.request.text).toContain("Leave main.ts alone.")
  expect(first.request.text).not.toContain("Then write the docs.")
  first.text("Code done.").end()
  expect((await copy.finish("Docs done.")).request.text).toContain("Then write the docs.")
  expect((await root.notice(copy)).text).toMatch(inOrder("Code done.", "Docs done.", "Then write the docs."))
  const { text } = await root.notice(source)
  expect(text).not.toContain("Then write the docs.")
  expect(text).toContain(copy.id)
})
