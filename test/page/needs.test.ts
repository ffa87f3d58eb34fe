import { afterEach, expect, test } from "vitest"
import { centPerToken, nesting, rules, stallAfter } from "#lab/config"
import { importChild } from "#lab/import"
import { isRunning } from "#lab/processes"
import { sql } from "#lab/store"
import { sharedBrowser, sharedLab } from "#lab/vitest"
import { finished, hung, rootWith } from "../sessions"
import { ANOTHER, at, button, card, heading, region, writing } from "./support"

const asks = { permissions: [{ action: "shell", resource: "echo *", effect: "ask" }] }
const free = { providers: { lab: { models: { unpriced: {} } } } }
const lab = await sharedLab({ config: [nesting, centPerToken, free, asks, rules("allow", "question")] })
const browser = await sharedBrowser(lab)
const titles = (page) => region(page, "Needs you").locator(".title").allInnerTexts()

// The page shows every tree of the server.
afterEach(async () => {
  for (const { sessionID } of (await lab.http.rpc("subagent", "trees", { all: true, everywhere: true })).trees)
    await lab.session(sessionID).remove()
})

async function failed(root, description, status = 400) {
  const child = await hung(root, { description })
  child.hanging.fail(status)
  await root.notice(child)
  return child
}

async function asking(root, description) {
  const child = await root.spawn({ description, background: true })
  const ran = child.call("shell", { command: `echo ${description}` })
  return Object.assign(child, { ran, asked: await child.ask() })
}

test("after a restart, five children in five kinds of trouble are put right with ten keys", async () => {
  const root = await lab.root()
  const refused = await failed(root, "Refused", 401)
  const left = await root.spawn({ description: "Left", background: true })
  await left.call("shell", { command: "printf $$ > pid; exec sleep 600", background: true })
  await left.finish()
  await lab.poll("the shell's record", () => sql(lab, "select key from kv where value like '%exec sleep 600%'")[0])
  const pid = Number(await lab.poll("the shell", () => lab.sandbox.read("pid")))
  const crashed = await hung(root, { description: "Crashed" })
  await root.idle()
  await lab.restart()
  const ask = await asking(await lab.root(), "Asks")
  const stalled = await writing(await rootWith(lab, "stalling", stallAfter("1 second")), "Stalled", "a.md", ["Half"])
  await stalled.reaches("stalled")

  const page = await browser.visit("/subagents")
  await heading(page, "Stalled").waitFor()
  expect(await titles(page)).toEqual(["Asks", "Stalled", "Crashed", "Refused", "Left"])
  expect(await card(page, "Left").innerText()).toContain("sleep 600")
  const enterOn = async (name) => {
    await button(page, name).and(page.locator(":focus:not([aria-disabled=true])")).waitFor()
    await page.keyboard.press("Enter")
  }
  await page.keyboard.press("n")
  for (const name of ["Answer…", "Allow once", "Go on now", "Replace with a fork", ANOTHER, "Go on", "Stop it…"])
    await enterOn(name)
  await page.keyboard.press("Tab")
  await enterOn("Stop")

  expect((await ask.ran).text).toContain("Asks")
  const again = await stalled.step()
  expect(again.request.text).toContain("Half")
  again.text("Done.").end()
  await refused.step()
  expect((await refused.record()).model).not.toBe("lab/m")
  await lab.poll("the command to end", () => !isRunning(pid))
  await page.getByRole("heading", { name: "Nothing needs you" }).waitFor()
  expect(await crashed.record()).toMatchObject({ state: "idle", forks: [expect.any(String)] })
})

test("a press reaches the child that it was aimed at, whatever the list does meanwhile", async () => {
  const root = await lab.root()
  const [first, second, third] = [
    await failed(root, "First"),
    await failed(root, "Second"),
    await failed(root, "Third"),
  ]
  const page = await browser.visit("/subagents")
  await button(card(page, "Second"), "Dismiss").click({ trial: true })
  await button(card(page, "Second"), "Dismiss").hover()
  await lab.http.rpc("subagent", "dismiss", { sessionIDs: [first.id] })
  const urgent = await asking(root, "Urgent")
  await card(page, "Urgent").waitFor()
  await button(card(page, "First"), "Dealt with").waitFor()
  for (const step of ["down", "up", "down", "up"]) await page.mouse[step]()
  await button(card(page, "Second"), "Dealt with").waitFor()
  expect([(await second.record()).unresolved, (await third.record()).unresolved]).toEqual([undefined, true])
  await page.mouse.move(800, 400)
  await card(page, "First").waitFor({ state: "detached" })
  expect(await titles(page)).toEqual(["Urgent", "Third"])

  // A finger lands just as the row below has moved up.
  const pressed = page.evaluate(
    () =>
      new Promise((resolve) => {
        const list = document.querySelector(".cards")
        const watch = new MutationObserver(() => {
          if (list.children.length > 1) return
          watch.disconnect()
          list.querySelector("button").click()
          resolve(list.querySelector("button").textContent)
        })
        watch.observe(list, { childList: true })
      }),
  )
  await urgent.asked.allow()
  expect(await pressed).toBe("Go on now")

  await button(card(page, "Third"), "Dismiss").click()
  await button(card(page, "Third"), "Dealt with").waitFor()
  expect(third.requests()).toHaveLength(1)
})

test("a tab in the background calls once for each trouble that only a person can mend", async () => {
  const root = await lab.root()
  const page = await browser.visit("/subagents", { permissions: ["notifications"] })
  const shown = []
  await page.exposeFunction("shown", (text) => shown.push(text))
  await page.addInitScript(() => {
    Object.defineProperties(document, { hidden: { value: true }, hasFocus: { value: () => false } })
    window.Notification = class extends Notification {
      constructor(title, options) {
        super(title, options)
        window.shown(`${title} ${options.body}`)
      }
    }
  })
  await page.reload()
  const titled = (title) => lab.poll(`the title ${title}`, async () => (await page.title()) === title)
  const early = await asking(root, "Early")
  await titled("(1) Subagents")
  await page.getByLabel("Notify me").click()
  await early.asked.allow()
  await titled("Subagents")

  // Its parent is still at work on the news of this failure.
  const failing = await hung(root, { description: "Failing" })
  root.hold()
  failing.hanging.fail(400)
  const step = await root.step()
  await card(page, "Failing").waitFor()
  expect([await page.title(), shown]).toEqual(["Subagents", []])
  step.text("I leave it at that.").end()
  await titled("(1) Subagents")

  await page.reload()
  void early.call("shell", { command: "echo again" })
  await titled("(2) Subagents")
  await lab.poll("the second call", () => shown.length > 1)
  expect(shown).toEqual([expect.stringContaining("Failing"), expect.stringMatching(/Early.*echo again/)])
})

test("a form and an ask are answered on the page, and no answer goes to an ask that the person has not seen", async () => {
  const root = await lab.root()
  const child = await root.spawn({ description: "Painter", agent: "manager", background: true })
  const page = await browser.visit(at(child))
  const answer = () => button(card(page, "Painter"), "Answer…").click()
  const options = (...labels) => labels.map((label) => ({ label, description: "" }))
  const filled = child.call("question", {
    questions: [
      { question: "Which colours?", header: "Colours", options: options("Red", "Blue", "Green"), multiple: true },
      { question: "Which size?", header: "Size", options: options("Small") },
    ],
  })
  await answer()
  for (const name of ["Red", "Green"]) await page.getByLabel(name).check()
  await page.getByLabel("Your own answer").last().fill("Huge")
  await button(page, "Send").click()
  expect((await filled).metadata.answers).toEqual([["Red", "Green"], ["Huge"]])

  void child.call("shell", { command: "true && echo harmless" })
  await answer()
  await page.getByRole("dialog").getByText("true && echo harmless").waitFor()
  await (await child.ask()).allow()
  const unseen = child.call("shell", { command: "echo unseen" })
  await card(page, "echo unseen").waitFor()
  await button(page, "Allow once").click()
  await page.getByRole("dialog").getByRole("alert").getByText("meanwhile").waitFor()
  await button(page, "Close").click()
  await answer()
  await page.getByRole("dialog").getByRole("textbox").fill("Use ls.")
  await button(page, "Reject").click()
  expect(await unseen).toMatchObject({ error: true, text: expect.stringContaining("Use ls.") })

  const own = root.call("shell", { command: "echo root" })
  await page.getByRole("navigation").getByRole("link", { name: "needs your answer" }).click()
  await button(page.getByRole("main"), "Answer…").click()
  await button(page, "Allow once").click()
  expect((await own).text).toContain("root")
})

test("a message is not sent as the answer to a question that came while it was typed", async () => {
  const child = await hung(await lab.root())
  const page = await browser.visit(at(child))
  await button(page, "Message…").click()
  await page.getByLabel("What should it do?").fill("Yes, and add tests.")
  const asked = child.call("ask_parent", { question: "Drop the table?" }, child.hanging)
  await page.getByText("Drop the table?").first().waitFor({ state: "attached" })
  await page.getByText("asking its parent").first().waitFor({ state: "attached" })
  await button(page, "Send").click()
  await page.getByText(/Nothing was sent|Sent to/).waitFor()
  await child.prompt("No.")
  expect((await asked).text).toBe("No.")
})

test("a message that has been read meanwhile is not called withdrawn", async () => {
  const child = await hung(await lab.root())
  await child.prompt("Never mind.")
  const page = await browser.visit(at(child))
  const held = new Promise((resolve) => page.route("**/inbox/*", resolve))
  await button(region(page, "Waiting messages"), "Withdraw").click()
  const route = await held
  child.hanging.text("Done.").end()
  await child.finish()
  await route.continue()
  expect(await page.getByText(/Withdrew|already read/).textContent()).toContain("already read")
})

test("a waiting message is shown and can be withdrawn, and a slow fork takes it along and leaves the screen alone", async () => {
  const root = await lab.root()
  const child = await hung(root, { description: "Source" })
  await hung(root, { description: "Other" })
  for (const text of ["Never mind.", "Then the docs."]) await child.prompt(text, { delivery: "queue" })
  const page = await browser.visit(at(child))
  const waiting = region(page, "Waiting messages")
  await button(waiting.locator(".note", { hasText: "Never mind." }), "Withdraw").click()
  await waiting.getByText("Never mind.").waitFor({ state: "detached" })

  const slow = new Promise((resolve) => page.route("**/subagent/fork*", resolve))
  await button(page, "Fork…").click()
  await button(page, "Fork").click()
  await button(page, "Close").click()
  await page.getByRole("navigation").getByRole("link", { name: "Other" }).click()
  await button(page, "Message…").click()
  await page.keyboard.type("Half a thought")
  await (await slow).continue()
  await page.getByRole("status").getByText("Forked").waitFor()
  expect(await page.getByLabel("What should it do?").inputValue()).toBe("Half a thought")
  await button(page, "Close").click()
  await heading(page, "Other").waitFor()

  await page.getByRole("status").getByRole("link").click()
  await heading(page, "Source (fork #1)").waitFor()
  await waiting.getByText("Then the docs.").waitFor()
  expect(await waiting.locator(".note").count()).toBe(1)
})

test("among 40 children all in trouble are shown, and the filter knows states", async () => {
  const root = await lab.root({ title: "Many" })
  await Promise.all(Array.from({ length: 28 }, () => importChild(root, ["Do.", "Done."])))
  for (const index of Array(12).keys()) await failed(root, `Trouble ${index}`)
  const page = await browser.visit("/subagents")
  const rows = region(page, "Many").getByRole("listitem")
  await card(page, "Trouble 11").waitFor()
  expect([(await titles(page)).length, await rows.filter({ hasText: "Trouble" }).count()]).toEqual([12, 12])
  await page.getByLabel("Filter subagents").fill("failed")
  expect(await rows.count()).toBe(12)
})

test("the look back gives endings, checks, changes, unread results and the cost since a chosen time", async () => {
  const root = await lab.root({ title: "Night" })
  const writer = await root.spawn({ description: "Writer", check: "ls out.md", background: true })
  await writer.call("write", { path: "out.md", content: "One\nTwo\n" })
  await writer.finish()
  await root.notice(writer)
  await finished(root, "Done.", { description: "Local", model: "lab/unpriced" })
  const late = await hung(root, { description: "Late" })
  await root.hold().prompt("Think.")
  await root.step()
  late.hanging.fail(401)
  await root.notice(late)

  const page = await browser.visit("/subagents")
  await page.getByRole("link", { name: "What happened" }).click()
  const row = (title) => page.getByRole("main").getByRole("listitem").filter({ hasText: title }).innerText()
  expect(await row("Writer")).toMatch(/\$0\.20[^]*done[^]*1 file \+2[^]*passed: ls out\.md/)
  expect(await row("Late")).toMatch(/failed[^]*not read/)
  expect(await row("Local")).toMatch(/^[^$]*unknown[^$]*$/)
  expect(await region(page, "In all").innerText()).toMatch(/^3 subagents[^]*1 result unread.*\$0\.20, and 1 of unknown/)

  await page.getByLabel("Since").fill("2999-01-01T00:00")
  await region(page, "In all").getByText("0 subagents").waitFor()
  await page.reload()
  expect(await page.getByLabel("Since").inputValue()).toBe("2999-01-01T00:00")
})
