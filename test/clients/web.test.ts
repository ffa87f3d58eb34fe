import { createHash, randomUUID } from "node:crypto"
import { expect, test, vi } from "vitest"
import { alertAt, merge, nesting, stallAfter } from "#lab/config"
import { sharedBrowser, sharedLab } from "#lab/vitest"
import { asking } from "../events/stream"
import { busy, rootUnder, task, turn } from "../limits/support"
import { finished, hung, rootWith } from "../sessions"

vi.setConfig({ testTimeout: 180_000 })

const lab = await sharedLab({ config: [nesting, asking] })
const browser = await sharedBrowser(lab)

const pathOf = (session) => `/server/${Buffer.from(lab.server.url).toString("base64url")}/session/${session.id}`

// The transcript draws only the rows that fit.
const tall = { viewport: { width: 900, height: 2000 } }

/** The web client without our script, which is what the desktop app has. */
async function unpatched(session, options = {}) {
  const page = await browser.visit("/api/info", options)
  await page.route("**/_assets/subagents-*", (route) => route.fulfill({ contentType: "text/javascript", body: "" }))
  await page.goto(pathOf(session))
  return page
}

const notices = (page) => page.locator('[data-slot="session-timeline-notice"]')

test("with the client unpatched, no notice says that a child finished unless it did", async () => {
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

  const page = await unpatched(root, tall)
  await notices(page).nth(6).waitFor()
  expect(await notices(page).allTextContents()).toEqual([
    "General finished · Answers",
    "General failed · Fails",
    "General cancelled · Stopped",
    "General cancelled · Goes · Deleted",
    "Brief finished · Brief · Cut short: it ran out of steps",
    "General cancelled · Runs away · Stopped at limits.steps",
    "General finished · Serves · Only its turn: its background work goes on",
  ])
})

test("with the client unpatched, a stall is an alert, and asks say what they do and outlast a reload", async () => {
  const root = await rootWith(lab, randomUUID(), merge(stallAfter("1 second"), alertAt({ unanswered: false })))
  const child = await root.spawn({ description: "Audit the handlers", agent: "manager" })
  const step = await child.step()
  await root.notice(child)
  const page = await unpatched(root)
  await page.getByText("Updates").click()
  expect(await notices(page).textContent()).toMatch(
    /^Subagent alert \(stalled\) · Audit the handlers · Waiting for it in the background · The model has sent nothing/,
  )
  expect(await page.getByText("finished").count()).toBe(0)

  step.call("subagent", task("Write the report.")).end()
  const leaf = await lab.until("the grandchild", async () => (await child.children())[0])
  ;(await leaf.step()).call("write", { path: "report.md", content: "" }).end()
  await leaf.ask()
  await page.reload()
  await page.getByRole("button", { name: "Allow once" }).click()
  await leaf.event("session.tool.success")

  ;(await turn(root)).call("subagent_cancel", { sessionID: child.id }).end()
  await page.getByText('Stop the manager subagent "Audit the handlers".').waitFor()
  await page.getByText('"Allow always" lets agents stop any manager subagent without asking').waitFor()
  await root.interrupt()
  await lab.poll("the prompt to go", async () => (await page.getByText("Permission required").count()) === 0)
})

test("calls read as words, a fork has a link, a deleted child has none, and the header leads to the page", async () => {
  const root = await rootWith(lab, randomUUID(), stallAfter("3 seconds"))
  const title = "Audit <b>the</b> handlers"
  const old = await finished(root, "Done.", { description: "Read the logs" })
  const page = await browser.visit(pathOf(root), tall)
  await page.getByRole("link", { name: "Read the logs" }).waitFor()

  const child = await hung(root, { description: title })
  await root.notice(child, { state: "stalled" })
  await root.idle()
  const fork = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Finish it.", background: true })
  await fork.finish()
  await root.notice(fork)
  await root.idle()
  const removal = root.call("subagent_remove", { sessionID: old.id })
  await page.getByText('Delete the general subagent "Read the logs".').waitFor()
  await page.getByRole("button", { name: "Allow once" }).click()
  await removal

  await page.locator("a:not([href])", { hasText: "Read the logs" }).getByText("(deleted)").waitFor()
  await page.getByText("Fork subagent").click()
  const call = page.locator('[data-subagents-tool="subagent_fork"]')
  await call.getByText(title, { exact: true }).waitFor()
  await page.getByText("Delete subagent").waitFor()
  expect(await page.locator('[data-slot="basic-tool-tool-title"]').allTextContents()).not.toContainEqual(
    expect.stringContaining("subagent_"),
  )
  await call.getByRole("link").click()
  await page.waitForURL(pathOf(fork))

  await page.getByRole("link", { name: `Subagents · stalled: ${title}` }).click()
  await page.waitForURL(`/api/subagents?session=${child.id}`)
  await page.getByText(title).first().waitFor()
})

test("the service worker has the hash of index.html as it is served, and the script is there", async () => {
  const get = async (path) => (await fetch(lab.server.url + path, { headers: { "accept-encoding": "br" } })).text()
  const index = await get("/index.html")
  expect(await get("/sw.js")).toContain(`integrity:"sha256-${createHash("sha256").update(index).digest("base64")}"`)
  expect(await get(index.match(/\/_assets\/subagents-\w+\.js/)[0])).toContain("Fork subagent")
})
