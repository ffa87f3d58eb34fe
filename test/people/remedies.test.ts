import { expect, test } from "vitest"
import { rules } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { base, rootUnder } from "../limits/support"
import { hung } from "../sessions"

const lab = await sharedLab({ config: [...base, rules("allow", "question")] })
const subagent = (args, options) => lab.run(["subagent", ...args, "--server", lab.server.url], options)
const ok = async (...args) => {
  const result = await subagent(args)
  expect(result).toMatchObject({ code: 0 })
  return result
}

test("answer allows or rejects an ask, but not from an agent's shell", async () => {
  const child = await (await rootUnder(lab, {}, rules("ask", "shell"))).spawn({ background: true })
  const first = child.call("shell", { command: "echo ran" })
  await child.reaches("needs_input")
  const byAgent = await subagent(["answer", child.id, "allow"], { env: { OPENCODE_SESSION_ID: child.id } })
  expect([byAgent.code, (await child.record()).state]).toEqual([1, "needs_input"])
  expect((await ok("answer", child.id.slice(-8), "allow")).stdout).toContain("echo ran")
  expect(await first).toMatchObject({ error: false, text: expect.stringContaining("ran") })

  const second = child.call("shell", { command: "echo again" })
  await child.reaches("needs_input")
  await ok("answer", child.id, "reject", "Use", "ls.")
  expect(await second).toMatchObject({ error: true, text: expect.stringContaining("Use ls.") })
})

test("answer fills in a form of one field, and names the way to a longer one", async () => {
  const root = await rootUnder(lab, {})
  const child = await root.spawn({ background: true, agent: "manager" })
  const options = ["Red", "Blue"].map((label) => ({ label, description: label }))
  const colour = { question: "Which colour?", header: "Colour", options, multiple: true }
  const one = child.call("question", { questions: [colour] })
  await child.question()
  expect(await subagent(["answer", child.id, "allow"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Blue"),
  })
  await ok("answer", child.id, "allow", "Red, Blue")
  expect((await one).metadata.answers).toEqual([["Red", "Blue"]])

  const two = child.call("question", { questions: [colour, colour] })
  await child.question()
  expect(await subagent(["answer", child.id, "allow", "Red"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`--session ${root.id}`),
  })
  await ok("answer", child.id, "reject", "Choose yourself.")
  expect((await two).text).toContain("Choose yourself.")
})

test("list gives checks, a question, progress and a usage limit, and answer and retry end those waits", async () => {
  const root = await rootUnder(lab, {}, { permissions: [{ action: "shell", resource: "touch *", effect: "deny" }] })
  const checked = async (description, check) => {
    const child = await root.spawn({ description, check, background: true })
    child.respond((step) => step.text("Done.").end())
    await root.notice(child)
    return child
  }
  await checked("Passes", "echo fine")
  await checked("Refused", "touch it")
  const failed = await checked("Fails", "ls missing.md")
  await (await hung(root, { description: "Talks" })).hanging.text("Reading the schema.\n").received()
  const asking = await root.spawn({ description: "Asks", background: true })
  const asked = asking.call("ask_parent", { question: "Drop the column?" })
  await root.notice(asking)
  const limited = await hung(root, { description: "Limited" })
  await startFile(limited.hanging, "report.md").lines(["The first finding"])
  await limited.hanging.received()
  await limited.interrupt()
  await root.notice(limited)
  await ok("retry", limited.id)
  const again = await limited.step()
  expect(again.request.news).toContain("The first finding")
  again.fail(429, { retryAfterMs: 3_600_000, message: "Slow down" })
  await limited.reaches("retrying")

  const timeZone = "Asia/Kathmandu"
  const { stdout } = await subagent(["list", root.id], { env: { TZ: timeZone } })
  const row = (title) => stdout.split(/^ {2}(?=\S)/m).find((each) => each.includes(title))
  const time = new Date((await limited.record()).resumesAt).toLocaleTimeString("en-US", {
    timeZone,
    timeStyle: "short",
  })
  expect(row("Passes")).toMatch(/^✓.*\bchecked[^]*echo fine/)
  expect(row("Refused")).toMatch(/^[^✓].*unchecked[^]*touch it/)
  expect(row("Fails")).toMatch(/^✗[^]*ls missing\.md.*No such file/)
  expect(row("Talks")).toContain("Reading the schema.")
  expect(row("Asks")).toMatch(/^\?.*parent[^]*Drop the column\?/)
  expect(row("Limited")).toContain(time.split(/\s/)[0])
  expect((await ok("show", failed.id)).stderr).toMatch(/✗.*ls missing\.md/)

  await ok("answer", asking.id, "allow", "Keep it.")
  expect((await asked).text).toBe("Keep it.")
  expect(await subagent(["retry", limited.id, "--model", "lab/none"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("lab/none"),
  })
})
