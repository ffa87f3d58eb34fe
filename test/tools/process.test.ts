import { expect, test } from "vitest"
import { nesting, rules, stallAfter } from "#lab/config"
import { ownLab } from "#lab/vitest"
import { cursorOf, endlessShell, finished, hung, ok, records, refused, TOOLS, trusted, waiting } from "./support"

test("after a crash the children are found again, with their timeline and their last states", async () => {
  const lab = await ownLab()
  const root = await lab.root(trusted)
  const reused = await finished(root)
  await ok(root.call("subagent_send", { sessionID: reused.id, prompt: "Again." }))
  ;(await reused.step()).fail(401, { message: "No key" })
  await root.notice(reused)
  const orphan = await hung(root)
  const before = records(await ok(root.call("session_timeline")))
  const cursor = cursorOf(await ok(root.call("session_timeline", { limit: 1 })))
  await lab.restart()

  expect(records(await ok(root.call("session_status")))).toMatchObject([
    { sessionID: orphan.id, state: "claimed" },
    { sessionID: reused.id, state: "idle", outcome: "failed", error: expect.stringContaining("No key") },
  ])
  const after = records(await ok(root.call("session_timeline")))
  const ended = before.filter((item) => item.status !== "running")
  expect(ended).toHaveLength(5)
  expect(after).toEqual(expect.arrayContaining(ended))
  expect(after.find((item) => item.sessionID === orphan.id)).toMatchObject({
    status: "failed",
    errorSummary: "Its process ended before it finished.",
  })
  expect(await refused(root.call("session_timeline", { cursor }))).toContain("has expired")
  expect(await ok(root.call("subagent_wait"))).toContain("A subagent is claimed")
  expect(await ok(root.call("subagent_remove", { sessionID: orphan.id }))).toContain(`Stopped ${orphan.id}`)
})

test("what was cancelled stays stopped when the service starts again", async () => {
  const lab = await ownLab({ config: nesting })
  const root = await lab.root(trusted)
  const manager = await root.spawn({ agent: "manager", background: true })
  await hung(manager)
  await endlessShell(lab, manager, { background: true })
  await ok(root.call("subagent_cancel", { sessionID: manager.id }))
  const witness = await hung(root)
  const since = lab.model.requests.mark()
  await lab.restart({ service: true })
  await witness.finish()
  await root.notice(witness)
  const resumed = lab.model.requests.since(since).filter((request) => request.parentID)
  expect(resumed.map((request) => request.sessionID)).toEqual([witness.id])
  expect([await manager.inbox(), await root.notices(manager)]).toEqual([[], []])
})

test("a wait ends when a child stalls, and a second wait outlasts that stall", async () => {
  const lab = await ownLab({ config: stallAfter("300 millis") })
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  // A running tool is no stall, so the child stays running until the wait has begun.
  void child.call("shell", { command: "until [ -e go ]; do sleep 0.05; done" })
  await child.event("session.tool.called")
  const first = await waiting(root)
  lab.sandbox.write("go", "")
  expect(await ok(first.result)).toMatch(/"state":"stalled"[^]*A subagent stalled/)

  expect(await ok(root.call("subagent_wait", { timeout: 20 }))).toContain("The time is up")
  expect(await ok(root.call("subagent_send", { sessionID: child.id, prompt: "Hello?" }))).toContain(
    'It is stalled, so this waits until its model answers. Use delivery "interrupt"',
  )
})

test("without the plugin the tools are gone, nothing names them, and notices still arrive", async () => {
  const lab = await ownLab({ config: { plugins: ["-opencode.tool.supervise"] } })
  const root = await lab.root()
  const child = await hung(root)
  child.open.fail(401)
  expect((await root.notice(child)).state).toBe("error")
  await root.idle()
  const sent = JSON.stringify(lab.model.requests.all.map((request) => request.body))
  expect(sent).toContain("call subagent with this sessionID")
  expect(sent).not.toMatch(new RegExp(TOOLS.join("|")))
})

test.for([
  ["is refused, and the child goes on", {}, /rejected subagent_cancel, and nothing changed/, "running"],
  ["works with the documented rule", rules("allow", "subagent_cancel", "subagent_remove"), /^Cancelled/, "idle"],
])("in a headless run a cancel %s", async ([, config, result, state]) => {
  const lab = await ownLab({ serve: false, config })
  lab.model.respond("hold")
  const run = lab.run(["run", "--standalone", "Delegate."])
  const next = () => lab.model.take((request) => !request.parentID)
  const input = { agent: "general", description: "Task", prompt: "Work.", background: true }
  ;(await next()).call("subagent", input).end()
  const { sessionID } = (await lab.model.take((request) => request.parentID)).request
  ;(await next()).call("subagent_cancel", { sessionID }).end()
  expect((await next()).call("session_status").end().request.news).toMatch(result)
  expect(records((await next()).text("Over.").end().request.news)).toMatchObject([{ sessionID, state }])
  expect(await run).toMatchObject({ code: 0, stdout: expect.stringContaining("Over.") })
})
