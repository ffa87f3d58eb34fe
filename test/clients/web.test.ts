import { randomUUID } from "node:crypto"
import { expect, test, vi } from "vitest"
import { alertAt, merge, nesting, stallAfter } from "#lab/config"
import { sharedBrowser, sharedLab } from "#lab/vitest"
import { asking, colour } from "../events/stream"
import { busy, rootUnder, task, turn } from "../limits/support"
import { finished, hung, rootWith } from "../sessions"

vi.setConfig({ testTimeout: 180_000 })

const lab = await sharedLab({ config: [nesting, asking] })
const browser = await sharedBrowser(lab)

const pathOf = (session) => `/server/${Buffer.from(lab.server.url).toString("base64url")}/session/${session.id}`

// The transcript draws only the rows that fit.
const tall = { viewport: { width: 900, height: 2000 } }

const phone = { viewport: { width: 390, height: 2000 } }

const notices = (page) => page.locator('[data-slot="session-timeline-notice"]')

test("no notice says that a child finished unless it did", async () => {
  const limits = { limits: { steps: 3 } }
  const root = await rootUnder(lab, limits, { agents: { brief: { mode: "subagent", description: "Brief", steps: 1 } } })
  const ended = async (description, end, input = {}) => {
    const child = await hung(root, { description, ...input })
    await end(child)
    await root.notice(child)
    await root.idle()
  }
  await ended("Answers", (child) => child.hanging.text("Done.").end())
  await ended("Fails", (child) => child.hanging.fail(401))
  await ended("Stopped", (child) => child.interrupt())
  await ended("Goes", (child) => lab.http.rpc("subagent", "remove", { sessionIDs: [child.id], by: "user" }))
  await ended("Brief", (child) => child.hanging.text("Half.").end(), { agent: "brief" })
  await ended("Runs away", (child) => child.respond(busy) && busy(child.hanging))
  await ended("Serves", async (child) => {
    child.hanging.call("shell", { command: "sleep 600", background: true }).end()
    await child.finish("The server is up.")
  })

  const page = await browser.visit(pathOf(root), tall)
  await notices(page).nth(6).waitFor()
  // The words up to the title are the client's. A remark of ours follows where they do not tell the whole truth.
  const parts = (await notices(page).allTextContents()).map((text) => text.split(" · "))
  expect(parts).toEqual([
    ["General finished", "Answers"],
    ["General failed", "Fails"],
    ["General cancelled", "Stopped"],
    ["General cancelled", "Goes", expect.stringMatching(/deleted/i)],
    ["Brief finished", "Brief", expect.stringContaining("steps")],
    ["General cancelled", "Runs away", expect.stringContaining("limits.steps")],
    ["General finished", "Serves", expect.stringContaining("background")],
  ])
})

test("a stall is an alert, and asks say what they do and outlast a reload", async () => {
  const root = await rootWith(lab, randomUUID(), merge(stallAfter("1 second"), alertAt({ unanswered: false })))
  const child = await root.spawn({ description: "Audit the handlers", agent: "manager" })
  const step = await child.step()
  await root.notice(child)
  const page = await browser.visit(pathOf(root), phone)
  await page.getByText("Updates").click()
  expect(await notices(page).textContent()).toMatch(/stalled.*Audit the handlers.*background/)
  expect(await page.getByText("finished").count()).toBe(0)

  step.call("subagent", task("Write the report.")).end()
  const leaf = await lab.until("the grandchild", async () => (await child.children())[0])
  ;(await leaf.step()).call("write", { path: "report.md", content: "" }).end()
  await leaf.ask()
  await page.reload()
  await page.getByText(`subagent "${(await leaf.info()).title}"`).waitFor()
  await page.getByRole("button", { name: "Allow once" }).click()
  await leaf.event("session.tool.success")

  ;(await turn(root)).call("subagent_cancel", { sessionID: child.id }).end()
  await page.getByText(/stop.*manager.*"Audit the handlers"/i).waitFor()
  await page.getByText(/"Allow always".*manager/).waitFor()
  await root.interrupt()
  await lab.poll("the prompt to go", async () => (await page.getByText("Permission required").count()) === 0)
})

test("on a phone, a deletion cancels nothing that had finished, a refused one is not done, and an ask names its child", async () => {
  const root = await lab.root()
  const gone = await finished(root, "Done.", { description: "Gone" })
  const kept = await finished(root, "Done.", { description: "Kept" })
  const behind = await finished(root, "Done.", { description: "Behind", background: true })
  await root.notice(behind)
  await root.ended()
  await lab.http.rpc("subagent", "remove", { sessionIDs: [gone.id, behind.id], by: "user" })
  const refused = root.call("subagent_remove", { sessionID: kept.id })
  await (await root.ask()).reject("Keep it.")
  await refused

  const page = await browser.visit(pathOf(root), phone)
  await page.getByText("Updates").click()
  expect(await notices(page).allTextContents()).toContainEqual(expect.stringMatching(/deleted.*Gone/))
  expect(await page.getByText("cancelled").count()).toBe(0)
  expect(await page.locator("a").filter({ hasText: "deleted" }).count()).toBe(0)
  await page.getByText("subagent_remove", { exact: true }).first().click()
  await page.getByText(/rejected.*nothing changed/).waitFor()

  const linksTo = (session) => page.locator(`a[href*="${session.id}"]`).count()
  await page.getByText("Gone", { exact: true }).first().waitFor()
  expect(await Promise.all([gone, behind, kept].map(linksTo))).toEqual([0, 0, 1])
  expect(JSON.stringify(await root.messages())).toContain(`"sessionID":"${gone.id}"`)

  const child = await hung(root, { description: "Curious", agent: "manager" })
  child.hanging.call("write", { path: "notes.md", content: "" }).end()
  await page.getByText('subagent "Curious"').waitFor()
  expect((await child.event("permission.asked")).data.resources).toEqual(["notes.md"])
  await page.getByRole("button", { name: "Allow once" }).click()
  child.call("question", colour)
  await child.question()
  await page.getByText(/colour.*subagent "Curious"/i).waitFor()
  await page.reload()
  await page.getByText(/colour.*subagent "Curious"/i).waitFor()
})
