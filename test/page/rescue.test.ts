import { afterEach, expect, test } from "vitest"
import { centPerToken, nesting, stallAfter } from "#lab/config"
import { importChild } from "#lab/import"
import { sharedBrowser, sharedLab } from "#lab/vitest"
import { finished, hung, rootWith } from "../sessions"
import { ANOTHER, at, button, downloaded, draftOf, heading, region, save, writing } from "./support"

const asks = { permissions: [{ action: "shell", resource: "echo *", effect: "ask" }] }
const lab = await sharedLab({ config: [nesting, centPerToken, asks] })
const browser = await sharedBrowser(lab)
const findings = Array.from({ length: 40 }, (_, index) => `- "Finding" ${index + 1}: naïve \\ path`)
const stalling = () => rootWith(lab, "stalling", stallAfter("1 second"))
const rowsOf = (page, title) => region(page, title).getByRole("listitem").allInnerTexts()

// The page shows every tree of the server.
afterEach(async () => {
  for (const { sessionID } of (await lab.http.rpc("subagent", "trees", { all: true, everywhere: true })).trees)
    await lab.session(sessionID).remove()
})

test("a person sees who needs them in any project and why, saves the draft, and forks the hung child", async () => {
  const page = await browser.visit("/subagents")
  await page.getByText("No subagents yet").waitFor()
  const root = await lab.root({ title: "Release" })
  await finished(root, "Done.", { description: "Finished" })
  await hung(root, { description: "Healthy" })
  const asking = await root.spawn({ description: "Bump", background: true })
  void asking.call("shell", { command: "echo bump" })
  const other = await stalling()
  const child = await writing(other, "Audit", "docs/audit.md", findings)

  const cards = region(page, "Needs you").getByRole("link")
  await cards.filter({ hasText: "stalled" }).waitFor()
  await cards.filter({ hasText: "needs permission" }).waitFor()
  expect(await cards.allInnerTexts()).toEqual([
    expect.stringMatching(/Bump.*Release\s+needs permission\s+shell: echo bump/),
    expect.stringMatching(/Audit.*stalling.*\s+stalled · quiet \d+s\s+.*write/),
  ])
  expect((await rowsOf(page, "Release")).join()).toMatch(/Bump[^]*Healthy\s+running[^]*Finished\s+done/)

  await cards.last().click()
  await draftOf(page).getByText('"Finding" 40').waitFor()
  expect(await save(page)).toEqual({ name: "audit.md", content: `${findings.join("\n")}\n` })

  await button(page, "Fork…").click()
  await page.getByLabel("Another model").fill("lab/none")
  await button(page, "Fork").click()
  await page.getByRole("dialog").getByRole("alert").getByText("lab/none").waitFor()
  await page.getByLabel("Another model").fill("")
  await button(page, "Fork").click()
  await heading(page, "Audit (fork #1)").waitFor()
  const fork = lab.session(new URL(page.url()).searchParams.get("session"))
  expect((await fork.finish("All 40.")).request.text).toMatch(/Finding.* 40: /)
  expect((await other.notice(fork, { state: "completed" })).text).toContain("All 40.")
  expect((await child.record()).ending).toMatchObject({ reason: "cancelled", by: "user" })
  await cards.filter({ hasText: "Audit" }).waitFor({ state: "detached" })
  await page.getByRole("link", { name: "Forked from Audit" }).click()
  await region(page, "Forks").getByRole("link", { name: "Audit (fork #1)" }).waitFor()
})

test("a failure needs the person also in a session that is older than ten others", async () => {
  const old = await lab.root()
  const manager = await old.spawn({ agent: "manager", background: true })
  const failing = await hung(manager, { description: "Migrate" })
  for (const _ of Array(10)) await importChild(await lab.root(), ["Do.", "Done."])
  failing.hanging.fail(401)
  await manager.notice(failing)
  await lab.http.rpc("subagent", "cancel", { sessionIDs: [manager.id] })
  await old.rested()

  const page = await browser.visit("/subagents")
  await button(page, "Show older sessions").waitFor()
  expect(await rowsOf(page, "Needs you")).toEqual([expect.stringMatching(/Migrate.*\s+failed/)])
})

test("a failure's advice fits its cause, and another model is offered first where its own would fail again", async () => {
  const root = await lab.root()
  const shown = async (...failure) => {
    const child = await hung(root)
    child.hanging.fail(...failure)
    await root.notice(child)
    const page = await browser.visit(at(child))
    const advice = await page.locator("main .note > span").innerText()
    return { advice, first: await page.locator("main .bar > button.primary").allInnerTexts() }
  }
  expect(await shown(401)).toEqual({ advice: expect.stringMatching(/\bkey\b/), first: [ANOTHER] })
  expect(await shown(413)).toEqual({ advice: expect.stringContaining("larger context"), first: [ANOTHER] })
})

test("a person retries a stalled child, answers its question, and sees its progress and its failed check", async () => {
  const child = await hung(await stalling(), { description: "Audit", check: "ls '<b>missing'" })
  child.hanging.text("Half ")
  const page = await browser.visit(at(child))
  await button(page.getByRole("main"), "Go on now").click()
  const asked = child.call("ask_parent", { question: "Drop the <b>column</b>?" })
  await button(page, "Answer…").click()
  await page.getByRole("dialog").getByText("Drop the <b>column</b>?").waitFor()
  await page.getByLabel("Your own answer").fill("Keep it.")
  await button(page, "Send").click()
  expect((await asked).text).toBe("Keep it.")

  child.respond((step) => step.text("Done.").end())
  await region(page, "Check")
    .getByText(/<b>missing.*No such file/)
    .waitFor()
  await (await hung(await lab.root({ title: "Other" }))).hanging.text("Reading the schema.").received()
  await region(page, "Other").getByText("Reading the schema.").waitFor()
})

test("the keyboard alone reaches a child, saves its draft, messages it and stops it, in the dark too", async () => {
  const root = await stalling()
  const child = await writing(root, "Audit", "audit.md", findings)
  await child.reaches("stalled")
  const page = await browser.visit(at(root), { colorScheme: "dark" })
  const focused = () => page.evaluate(() => document.activeElement.textContent)
  const tabTo = async (text) => {
    for (const _ of Array(20)) if ((await focused()) !== text) await page.keyboard.press("Tab")
    expect(await focused()).toBe(text)
  }
  await region(page, "Needs you").waitFor()
  for (const key of ["Tab", "Tab", "Tab", "ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key)
  await draftOf(page).waitFor()
  await tabTo("Save as a file")
  expect((await downloaded(page, () => page.keyboard.press("Enter"))).name).toBe("audit.md")
  await page.keyboard.press("Escape")
  expect(await focused()).toContain("Audit")
  await page.keyboard.press("Enter")

  await tabTo("Message…")
  await page.keyboard.press("Enter")
  await page.keyboard.type("Write less.")
  await page.keyboard.press("Control+Enter")
  expect((await child.step()).request.text).toContain("Write less.")
  await page.getByRole("status").getByText('Sent to "Audit".').waitFor()

  await tabTo("Stop…")
  await page.keyboard.press("Enter")
  expect(await focused()).toBe("Keep it")
  await tabTo("Stop")
  await page.keyboard.press("Enter")
  await page.getByRole("status").getByText("Stopped 1 subagent.").waitFor()
  expect((await child.record()).ending).toMatchObject({ reason: "cancelled", by: "user" })

  const ground = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)))
  expect(await ground()).toBeLessThan(50)
  await page.emulateMedia({ colorScheme: "light" })
  expect(await ground()).toBeGreaterThan(200)
})

test("on a phone, stopping and deleting name their target, and do nothing until confirmed", async () => {
  const root = await lab.root()
  const manager = await root.spawn({ description: "Manager", agent: "manager", background: true })
  const worker = await writing(manager, `Worker ${"x".repeat(150)}`, "a.md", ["y".repeat(500)])
  const page = await browser.visit("/subagents", {
    viewport: { width: 360, height: 700 },
    isMobile: true,
    hasTouch: true,
  })
  const fits = () =>
    page.evaluate(() => [...document.querySelectorAll("html, nav, .detail")].every((each) => each.scrollWidth <= 360))
  await page.getByRole("link", { name: "Worker" }).waitFor()
  expect(await fits()).toBe(true)
  await page.getByRole("link", { name: "Worker" }).tap()
  await draftOf(page).waitFor()
  expect([await fits(), await page.getByRole("navigation").isVisible()]).toEqual([true, false])
  await page.getByRole("link", { name: "All subagents" }).tap()
  await page.getByRole("link", { name: "Manager" }).tap()

  for (const [verb, warning] of [
    ["Stop", "also stops 1 subagent below it"],
    ["Delete", 'also deletes 1 subagent below it: "Worker'],
  ]) {
    await button(page, `${verb}…`).tap()
    const text = await page.getByRole("dialog", { name: `${verb} "Manager"?` }).innerText()
    for (const part of [manager.id, warning]) expect(text).toContain(part)
    await button(page, "Keep it").tap()
  }
  expect((await worker.record()).state).toBe("running")

  await button(page, "Delete…").tap()
  await button(page, "Delete").tap()
  await page.getByRole("status").getByText('Deleted "Manager" and 1 subagent below it.').waitFor()
  expect(await root.children()).toEqual([])
  await page.goBack()
  await page.getByText("This server has no such session").waitFor()
})

test("the timeline's bars are as long as the time and the money that they stand for", async () => {
  const root = await lab.root()
  const cheap = await root.spawn({ description: "Cheap", background: true })
  await cheap.call("read", { path: "missing.txt" })
  await cheap.finish()
  const dear = await root.spawn({ description: "Dear", background: true })
  ;(await dear.step()).call("shell", { command: "sleep 1" }).end({ tokens: { input: 1, output: 70 } })
  await dear.finish()
  await root.rested()

  const page = await browser.visit(at(root))
  const lane = (name) => page.getByRole("row", { name })
  const width = async (locator) => (await locator.boundingBox()).width
  await lane("Dear").waitFor()
  const { entries } = await lab.http.rpc("subagent", "timeline", { sessionID: root.id })
  const [short, long] = [cheap, dear].map(
    ({ id }) => entries.find((entry) => entry.kind === "subagent_run" && entry.sessionID === id).durationMs,
  )
  const [first, second] = await Promise.all(["Cheap", "Dear"].map((name) => width(lane(name).locator(".track span"))))
  expect(first / (first + second)).toBeCloseTo(short / (short + long), 1)
  const shares = await page
    .locator(".share")
    .evaluateAll((all) => all.map((each) => [each.textContent, parseFloat(each.style.getPropertyValue("--share"))]))
  expect(shares).toEqual([
    ["$0.20", expect.closeTo(25)],
    ["$0.80", expect.closeTo(100)],
  ])
  await button(page, "Cost").click()
  expect((await page.getByRole("rowheader").allInnerTexts()).join()).toMatch(/Dear.*Cheap/s)

  await lane("Cheap").getByRole("link").click()
  await lane(/^read/).locator(".track .error").waitFor()
  await lane("The model").waitFor()
})

test("what a child or its provider wrote is text everywhere, and cannot choose where its draft is saved", async () => {
  const markup = (name) => `<img src=${name} onerror=alert(1)><b>\u202e\x1b[31m`
  const shown = (name) => `<img src=${name} onerror=alert(1)><b>`
  const root = await lab.root({ title: markup("root") })
  const child = await root.spawn({ prompt: markup("prompt"), background: true })
  await child.rename(markup("title"))
  await child.call(markup("tool"), {})
  const asking = await root.spawn({ background: true })
  void asking.call("shell", { command: `echo '${markup("command")}'` })
  const failing = await root.spawn({ background: true })
  ;(await failing.step()).fail(401, { message: markup("error") })
  const input = { path: `../../${markup("path")}`, content: `</pre><script>alert(1)</script>${markup("draft")}` }
  ;(await child.step()).toolInput("write", JSON.stringify(input).slice(0, -2))

  const page = await browser.visit(at(child))
  for (const name of ["root", "title", "prompt", "tool", "command", "error", "path", "draft"])
    await page.getByText(shown(name)).first().waitFor()
  const file = await save(page)
  expect(file).toEqual({ name: expect.not.stringMatching(/[/\u202e]/), content: input.content })
  await button(page, "Delete…").click()
  await page.getByRole("dialog").getByText(shown("title")).waitFor()
  expect(await page.locator(".page :is(img, b, script)").count()).toBe(0)
  expect(await page.locator(".page").textContent()).not.toContain("\u202e")
})

test("the selection outlasts a reload, and the page a crash of the server, of which it says so", async () => {
  const root = await lab.root()
  const child = await writing(root, "Audit", "audit.md", findings)
  const page = await browser.visit(at(root))
  await page.getByRole("navigation").getByRole("link", { name: "Audit" }).click()
  await page.reload()
  await draftOf(page).getByText('"Finding" 40').waitFor()
  const reader = await lab.serve()
  await lab.poll("the checkpoint", async () =>
    JSON.stringify(await reader.http.rpc("subagent", "recover", { sessionID: child.id })).includes(" 40: "),
  )
  await reader.kill()

  await lab.server.kill()
  await page.getByRole("alert").getByText("Disconnected").waitFor()
  expect(await button(page, "Fork…").isDisabled()).toBe(true)
  expect((await save(page)).content).toContain('"Finding" 40')

  await lab.restart({ port: lab.server.port })
  await page.getByRole("main").getByText("cut off by a crash").waitFor()
  await page.getByText("Disconnected").waitFor({ state: "detached" })
  expect((await save(page)).content).toContain('"Finding" 40')
  await button(page, "Fork…").click()
  expect(await page.getByLabel("Then stop the original").isChecked()).toBe(true)
  await page.keyboard.press("Escape")
  await hung(await lab.root(), { description: "Started afterwards" })
  await page.getByRole("link", { name: "Started afterwards" }).waitFor()
})

test("a long transcript is read a page at a time, and can be searched", async () => {
  const texts = Array.from({ length: 120 }, (_, index) => `Message ${index}.`)
  const page = await browser.visit(at(await importChild(await lab.root(), texts)))
  await page.getByText("Message 119.").waitFor()
  await button(page, "Older").click()
  await page.getByText("Message 69.").waitFor()
  expect(await page.getByRole("article").count()).toBe(50)
  await page.getByLabel("Search the transcript").fill("message 7.")
  await page.getByText("Message 7.").waitFor()
  expect(await page.getByRole("article").count()).toBe(1)
})

test("500 children and a draft of 10 MB leave the document small, and all of them can be reached", async () => {
  const root = await lab.root()
  for (const batch of Array(50).keys())
    await Promise.all(
      [...Array(10).keys()].map((index) => importChild(root, ["Do.", "Done."], { title: `Task ${batch}.${index}` })),
    )
  const lines = Array.from({ length: 100 }, (_, index) => `Line ${index} ${"word ".repeat(20_000)}`)
  await writing(root, "Large", "large.md", [...lines, "The end"])
  const page = await browser.visit(at(root))
  const size = () =>
    page.evaluate(() => [document.querySelectorAll("*").length, document.querySelector(".page").textContent.length])
  const small = async () => {
    const [nodes, characters] = await size()
    expect(nodes).toBeLessThan(1500)
    expect(characters).toBeLessThan(100_000)
  }
  await region(page, "Timeline").getByText("476 hidden").waitFor()
  await small()
  await page.getByRole("navigation").getByRole("link", { name: "Large" }).click()
  await draftOf(page).getByText("The end").waitFor()
  await small()
  await button(page, "Start").click()
  await draftOf(page).getByText("Line 0").waitFor()
  expect((await save(page)).content === `${lines.join("\n")}\nThe end\n`).toBe(true)

  await page.getByLabel("Filter subagents").fill("task 0.3")
  expect(await rowsOf(page, "Root")).toEqual([expect.stringContaining("Task 0.3")])
}, 300_000)
