import { expect, onTestFinished, test } from "vitest"
import { ensurePlugin } from "#build/plugin"
import { alertAt, rules } from "#lab/config"
import { attach, KEYS, Terminal } from "#lab/terminal"
import { ownLab, sharedBrowser, sharedLab } from "#lab/vitest"
import { rootUnder } from "../limits/support"
import { hung } from "../sessions"
import { machine, withPlugin } from "../setup/support"
import { configure } from "../tui/shared"

const config = [rules("ask", "shell"), alertAt({ unanswered: "1 second" })]
const lab = await sharedLab({ config })
const browser = await sharedBrowser(lab)

// opencode's own parts of this command do not show what joins them, or whose output is written.
const check = "(echo one && echo two) > out.txt"
const question = "Drop the column?"

async function checking(root) {
  const child = await hung(root, { description: "Audit", check })
  child.hanging.text("Done.").end()
  return { child, ask: await child.ask() }
}

const tui = (on, root) => (configure(on), attach(on, root))
const mini = (on, root) => new Terminal(on, ["mini", "--server", on.server.url, "--session", root.id])
const stock = async () =>
  ownLab({
    ...machine(),
    config: config[0],
    files: withPlugin({ alerts: { unanswered: "1 second" } }, await ensurePlugin()),
  })

test.each([
  ["the TUI", () => lab, tui],
  ["mini", () => lab, mini],
  ["stock's TUI", stock, tui],
])("%s shows a check's whole command before it runs, and takes the answer to a question", async (_, made, open) => {
  const on = await made()
  const root = await on.root()
  const ready = root.finish("Ready when you are.")
  await root.prompt("Hello.")
  await ready
  const terminal = open(on, root)
  onTestFinished(() => terminal.close())
  await terminal.shows("Ready when you are.")
  const { child } = await checking(root)
  await terminal.shows("Allow once")
  await terminal.shows(check)
  terminal.type(KEYS.enter)
  await root.notice(child, { state: "completed" })
  expect((await child.record()).check.passed).toBe(true)

  const asking = await root.spawn({ description: "Migrate", background: true })
  const asked = asking.call("ask_parent", { question })
  await asking.question()
  expect(await terminal.shows(/esc +dismiss/)).toContain(question)
  if (open === mini) {
    terminal.type(KEYS.enter)
    await terminal.hides("enter choose")
  }
  terminal.type("Keep it.")
  await terminal.shows("Keep it.")
  terminal.type(KEYS.enter)
  expect((await asked).text).toContain("Keep it.")
})

test("the web client shows a check's whole command, and a question", async () => {
  const root = await lab.root()
  const page = await browser.visit(`/server/${Buffer.from(lab.server.url).toString("base64url")}/session/${root.id}`)
  const { child } = await checking(root)
  await page.getByRole("button", { name: "Allow once" }).waitFor()
  await page.getByText(check, { exact: true }).waitFor()
  await page.getByRole("button", { name: "Allow once" }).click()
  await root.notice(child, { state: "completed" })

  const asking = await root.spawn({ background: true })
  void asking.call("ask_parent", { question })
  await asking.question()
  await page.getByText(question).waitFor()
})

test("rules apply to a check's parts and not to its whole text, a rejection is given as one, and Allow always lasts", async () => {
  const permissions = [{ action: "shell", resource: "*&&*", effect: "deny" }]
  const root = await rootUnder(lab, {}, { agents: { general: { permissions } } })
  const refused = await checking(root)
  await refused.ask.reject("Not now.")
  await root.notice(refused.child, { state: "completed" })
  expect((await refused.child.record()).check).toMatchObject({
    attempts: 0,
    output: expect.stringMatching(/rejected.*Not now/),
  })

  const { child, ask } = await checking(root)
  await lab.http.post(`/session/${child.id}/permission/${ask.request.id}/reply`, { decision: "always" })
  await root.notice(child, { state: "completed" })
  const next = await root.spawn({ check })
  await next.finish()
  await next.result
  expect([(await next.record()).check.passed, next.events("permission.asked")]).toEqual([true, []])
})
