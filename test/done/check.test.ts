import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { rescueAfter, rules } from "#lab/config"
import { ownLab, sharedLab } from "#lab/vitest"
import { number } from "../facts"
import { base, busy, rootUnder, task } from "../limits/support"
import { hung } from "../sessions"

const lab = await sharedLab({ config: base })

const check = "echo no report; test -s report.md"
const write = (child) => child.call("write", { path: "report.md", content: "Found it." })
const answer = async (child, text) => (await child.step()).text(text).end()

test("a child that says it wrote a file, and did not, gets the check's output and goes on in the same run", async () => {
  const root = await rootUnder(lab, {})
  const child = await root.spawn({ check })
  await answer(child, "I wrote report.md.")
  const second = await child.step()
  expect(second.request.news).toContain("no report")
  await child.call("write", { path: "report.md", content: "Found it." }, second)
  await child.finish("Now it is there.")

  const result = await child.result
  expect(result.error).toBe(false)
  expect(result.text).toContain(check)
  expect(await child.record()).toMatchObject({
    outcome: "succeeded",
    check: { command: check, passed: true, attempts: 2 },
  })
  expect(child.events("session.execution.started")).toHaveLength(1)
})

test("after two more tries the run has failed, for opencode too, and a follow-up is checked again", async () => {
  const root = await rootUnder(lab, {})
  const child = await root.spawn({ check, background: true })
  child.respond((step) => step.text("All done.").end())
  const notice = await root.notice(child)
  await root.rested()

  expect([notice.state, child.requests().length, (await child.info()).outcome]).toEqual(["error", 3, "failed"])
  expect(notice.text).toContain("no report")
  expect(await child.record()).toMatchObject({
    outcome: "failed",
    ending: { reason: "failed", cause: "other" },
    check: { passed: false, attempts: 3, output: expect.stringContaining("no report") },
  })

  child.respond()
  await root.call("subagent_send", { sessionID: child.id, prompt: "Write it." })
  await write(child)
  await child.finish()
  await root.notice(child, { state: "completed" })
  expect((await child.record()).check).toEqual({ command: check, passed: true, attempts: 1 })

  await root.rested()
  await root.call("subagent_send", { sessionID: child.id, prompt: "What did you find?" })
  await child.finish()
  expect((await root.notice(child, { state: "completed", nth: 2 })).text).not.toContain(check)
})

test("a child may say that the failure is not its own, which ends the run as failed", async () => {
  const child = await (await rootUnder(lab, {})).spawn({ check })
  await answer(child, "Done.")
  await answer(child, "Not my failure: the disk is full.")
  expect(await child.result).toMatchObject({ error: true, text: expect.stringContaining("the disk is full") })
  expect((await child.record()).check).toMatchObject({ passed: false, attempts: 2 })
})

test("a check waits for a background command once the child, told that it fails, only answers again", async () => {
  const root = await rootUnder(lab, {})
  const child = await root.spawn({ check, background: true })
  const command = "until test -e go; do sleep 0.1; done; sleep 1; echo built > report.md"
  await child.call("shell", { command, background: true })
  await answer(child, "The build has started.")
  const told = await child.step()
  expect(told.request.news).toContain("until test -e go")
  child.respond((step) => step.text("It is built.").end())
  told.text("It is still building.").end()
  writeFileSync(join((await root.info()).location.directory, "go"), "")
  expect((await root.notice(child)).state).toBe("completed")
  expect((await child.reaches("idle")).outcome).toBe("succeeded")
})

test("a check that passes while a background command runs is made again after the work that its end brings", async () => {
  const root = await rootUnder(lab, {})
  const child = await root.spawn({ check: "test ! -e report.md", background: true })
  await child.call("shell", { command: "until test -e go; do sleep 0.1; done", background: true })
  await answer(child, "The install has started.")
  await root.notice(child, { state: "completed" })
  writeFileSync(join((await root.info()).location.directory, "go"), "")
  await write(child)
  child.respond((step) => step.text("Done.").end())
  expect((await root.notice(child, { nth: 2 })).state).toBe("error")
})

test("a report that calls something else pre-existing costs the child no try", async () => {
  const child = await (await rootUnder(lab, {})).spawn({ check })
  child.respond((step) => step.text("Mended. I left the pre-existing warnings alone.").end())
  await child.result
  expect((await child.record()).check.attempts).toBe(3)
})

test('"Allow always" for one check lets the same one go for the other children, and no other', async () => {
  const root = await rootUnder(lab, {}, { agents: { build: rules("ask", "shell") } })
  const waiting = []
  for (const check of ["printenv HOME", "printenv HOME", "uname"]) {
    const child = await root.spawn({ check, background: true })
    await answer(child, "Done.")
    waiting.push({ child, ask: await child.ask() })
  }
  const [first, same, other] = waiting
  await lab.http.post(`/session/${first.child.id}/permission/${first.ask.request.id}/reply`, { decision: "always" })
  await root.notice(same.child)
  expect((await same.child.record()).check.passed).toBe(true)
  expect((await other.child.record()).state).toBe("needs_input")
})

test("another plugin that asks for every command is not asked about our own readings of the rules", async () => {
  const asking = `export default { id: "asking", setup: (ctx) => ctx.permission.hook("evaluate", (event) => {
    if (event.action === "shell") event.effect = "ask"
  }) }`
  const own = await ownLab({ files: { ".opencode/plugins/asking.js": asking } })
  const root = await own.root()
  const child = await root.spawn({ check: "uname", background: true })
  await answer(child, "Done.")
  const ask = await child.ask()
  expect(ask.request.metadata?.command).toBe("uname")
})

const denied = [{ action: "shell", resource: "touch *", effect: "deny" }]

test.each([
  ["child", { agents: { general: { permissions: denied } } }],
  ["parent", { agents: { build: { permissions: denied } } }],
])("a check that the rules of the %s deny does not run, and leaves the result unchecked", async (_, config) => {
  const root = await rootUnder(lab, {}, config)
  const child = await root.spawn({ check: "true && touch ran" })
  await child.finish()
  expect(await child.result).toMatchObject({ error: false, text: expect.stringMatching(/unchecked/i) })
  expect((await child.record()).check).toMatchObject({ passed: false, attempts: 0 })
  expect((await root.call("read", { path: "ran" })).error).toBe(true)
})

// opencode does not ask its rules about a line that only changes the directory.
test.each([
  ["child", "general"],
  ["parent", "build"],
])("if the %s has no shell at all, no check of any form runs", async (_, agent) => {
  const root = await rootUnder(lab, {}, { agents: { [agent]: rules("deny", "shell") } })
  const child = await root.spawn({ check: "cd . > ran" })
  await child.finish()
  await child.result
  expect((await root.call("read", { path: "ran" })).error).toBe(true)
  expect((await child.record()).check).toMatchObject({ passed: false, attempts: 0 })
})

test.each([
  ["both", rules("ask", "shell")],
  ["the parent", { agents: { build: { permissions: [{ action: "shell", resource: "*", effect: "ask" }] } } }],
  ["a parent in plan mode", { ...rules("ask", "shell"), default_agent: "plan" }],
])("when the rules of %s ask, the user is asked once, and may refuse", async (_, config) => {
  const root = await rootUnder(lab, {}, config)
  for (const [reply, attempts] of [
    ["allow", 1],
    ["reject", 0],
  ]) {
    const child = await root.spawn({ check: "echo fine" })
    await answer(child, "Done.")
    const ask = await child.ask()
    expect(ask.request).toMatchObject({ action: "shell", resources: ["echo fine"] })
    await ask[reply]()
    await child.result
    expect(await child.record()).toMatchObject({ outcome: "succeeded", check: { passed: attempts === 1, attempts } })
    expect([...child.events("permission.asked"), ...root.events("permission.asked")]).toHaveLength(1)
  }
})

test("`checks` gives each task of an agent a check, which a launch overrides", async () => {
  const root = await rootUnder(lab, { checks: { general: "echo standard" } })
  for (const [input, command] of [[{}, "echo standard"], [{ check: "echo own" }, "echo own"], [{ agent: "explore" }]]) {
    const child = await root.spawn(input)
    await child.finish()
    await child.result
    expect((await child.record()).check?.command).toBe(command)
  }
})

test("a check outlasts a rescue, and passes to a fork", async () => {
  const root = await rootUnder(lab, {}, rescueAfter("1 second"))
  const child = await hung(root, { check: "echo kept" })
  child.hanging.text("Half ")
  await child.finish("an answer.")
  expect((await root.notice(child)).text).toContain("echo kept")

  const failed = await hung(root, { check: "echo copied" })
  failed.hanging.fail(400)
  await root.notice(failed)
  await root.rested()
  const copy = await root.launch("subagent_fork", { sessionID: failed.id, prompt: "Finish it." })
  await copy.finish()
  expect((await copy.result).text).toContain("echo copied")
})

test("a cancel ends a check that is running", async () => {
  const root = await rootUnder(lab, {})
  const child = await root.spawn({ check: "tail -f /dev/null", background: true })
  await answer(child, "Done.")
  await expect.poll(async () => (await child.record()).tool?.name, { timeout: 60_000 }).toBe("check")
  await child.interrupt()
  expect((await root.notice(child)).state).toBe("cancelled")
})

test("a check and a count of its attempts outlast a crash", async () => {
  const own = await ownLab({ service: true })
  const root = await own.root()
  const child = await root.spawn({ check, background: true })
  await answer(child, "Done.")
  await child.step()
  await own.restart()
  await root.snapshot()
  child.respond((step) => step.text("Done, really.").end())
  expect((await root.notice(child)).state).toBe("error")
  expect((await child.record()).check).toMatchObject({ command: check, attempts: 3 })
})

test("`timeout` warns the child, then gives the parent the work so far, and is for that task alone", async () => {
  const root = await rootUnder(lab, {})
  const child = await root.spawn({ timeout: 4000, background: true })
  const warned = () => child.requests().some((request) => request.text.includes("limits.duration"))
  child.respond((step) => (warned() ? step.text("The first finding.") : busy(step)))
  const notice = await root.notice(child, { state: "cancelled" })
  expect(notice.text).toMatch(/timeout/)
  expect((await child.record()).ending).toMatchObject({ reason: "limit", cause: "duration" })

  await root.rested()
  child.respond()
  await root.call("subagent_send", { sessionID: child.id, prompt: "Go on." })
  const step = await child.step()
  const sibling = await hung(root, { timeout: 5000 })
  await root.notice(sibling)
  step.text("Done.").end()
  await root.notice(child, { state: "completed" })
})

test("`timeout` cannot exceed the user's limit, and one that is meant as seconds is refused", async () => {
  const root = await rootUnder(lab, { limits: { duration: "1 second" } })
  const child = await hung(root, { timeout: 3_600_000 })
  expect((await root.notice(child)).text).toContain("limits.duration")
  await root.rested()

  const refused = await root.call("subagent", task("Quick.", { timeout: 30 }))
  expect(refused).toMatchObject({ error: true, text: expect.stringMatching(number(1000)) })
  expect(await root.children()).toHaveLength(1)
})

test("blank terms are none", async () => {
  const child = await (await rootUnder(lab, {})).spawn({ check: "", timeout: "" })
  await child.finish()
  expect((await child.result).error).toBe(false)
})

test("a compaction of a finished child leaves its check in the record", async () => {
  const root = await rootUnder(lab, {})
  const child = await root.spawn({ check: "true" })
  await child.finish()
  await child.result
  await child.compact()
  await lab.poll("its end", async () => (await child.record()).state === "idle")
  expect((await child.record()).check).toMatchObject({ passed: true })
})

test("a reload that closes the prompt of a check is named as a possible cause", async () => {
  const own = await ownLab({ config: rules("ask", "shell") })
  const child = await (await own.root()).spawn({ check })
  await answer(child, "I wrote report.md.")
  await child.ask()
  await own.http.post("/location/reload")
  expect((await child.result).text).toContain("reload")
})
