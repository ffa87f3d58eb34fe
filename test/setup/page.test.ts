import { expect, test } from "vitest"
import { built } from "#lab/binary"
import { nesting, rules } from "#lab/config"
import { sharedBrowser, sharedLab } from "#lab/vitest"
import { ANOTHER, button, card, draftOf, heading, save, writing } from "../page/support"
import { hung } from "../sessions"
import { launcher, machine, plugin, servePage } from "./support"

// Only the project names the plugin, so the service's own directory has none.
const files = { "opencode.json": JSON.stringify({ plugins: [plugin], ...nesting, ...rules("allow", "question") }) }
const lab = await sharedLab({ ...(await machine()), service: true, files })
const browser = await sharedBrowser(lab)

const open = (args = [], binary = launcher) => servePage(lab, args, { binary })

test.each([
  ["Node", launcher],
  ["our binary", built()],
])("against stock, `open` in %s serves a live page that saves and stops, until Ctrl+C", async (_, binary) => {
  const root = await lab.root()
  const child = await writing(root, "Audit", "audit.md", ["First.", "Second."])
  const { link, origin, child: command, exited } = await open([child.id], binary)
  const page = await browser.visit(link, { signIn: "none" })
  await heading(page, "Audit").waitFor()
  expect(page.url()).toBe(`${origin}/subagents?session=${child.id}`)
  await draftOf(page).getByText("Second.").waitFor()
  expect(await save(page)).toEqual({ name: "audit.md", content: "First.\nSecond.\n" })

  const later = await hung(root, { description: "Started later" })
  await page.getByText("Started later").waitFor()
  await button(page, "Stop…").click()
  await button(page.getByRole("dialog"), "Stop").click()
  expect((await child.reaches("idle")).ending).toMatchObject({ reason: "cancelled", by: "user" })

  command.kill("SIGINT")
  expect(await exited).toBe(130)
  await page.getByText("Disconnected").waitFor()
  expect((await later.record()).state).toBe("running")
  await root.remove()
})

test("against stock, the page answers an ask and a form, switches a model and withdraws a message", async () => {
  const child = await (await lab.root()).spawn({ description: "Troubled", agent: "manager", background: true })
  const page = await browser.visit((await open([child.id])).link, { signIn: "none" })
  const answer = () => button(card(page, "Troubled"), "Answer…").click()
  lab.sandbox.write(".env", "KEY=1")
  const read = child.call("read", { path: ".env" })
  await answer()
  await button(page, "Allow once").click()
  expect((await read).text).toContain("KEY=1")

  const options = [{ label: "Red", description: "" }]
  const asked = child.call("question", { questions: [{ question: "Which?", header: "Colour", options }] })
  await answer()
  await page.getByLabel("Red").check()
  await button(page, "Send").click()
  expect((await asked).metadata.answers).toEqual([["Red"]])

  ;(await child.step()).fail(401)
  await button(card(page, "Troubled"), ANOTHER).click()
  await page.getByRole("combobox").selectOption("lab/m")
  await button(page, "Go on").click()
  await child.step()

  await child.prompt("Never mind.", { delivery: "queue" })
  await button(page, "Withdraw").click()
  await page.getByRole("status").getByText("Withdrew").waitFor()
  expect(await child.inbox()).toEqual([])
})

test("its link to the web client arrives there signed in", async () => {
  const child = await hung(await lab.root(), { description: "Linked task" })
  const page = await browser.visit((await open([child.id])).link, { signIn: "none", origins: [lab.server.url] })
  await page.getByRole("link", { name: "Open in the web client" }).last().click()
  await page.waitForURL(`${lab.server.url}/server/*/session/${child.id}`)
  await page.getByText("Linked task").filter({ visible: true }).first().waitFor()
})

test("a link signs in once, and the sign-in reaches the page's calls and no others", async () => {
  const { link, origin } = await open()
  expect([new URL(link).hostname, link.includes(lab.sandbox.password)]).toEqual(["127.0.0.1", false])
  const follow = async (address) => (await fetch(address, { redirect: "manual" })).headers.get("set-cookie")
  const [cookie] = (await follow(link)).split(";")
  expect([await follow(link), await follow(`${origin}/subagents?token=`)]).toEqual([null, null])

  const get = async (path, headers) => (await fetch(origin + path, { headers })).status
  const trees = async (headers) =>
    (await fetch(`${origin}/api/rpc/subagent/trees`, { method: "POST", headers, body: `{"input":{}}` })).status
  expect([await get("/subagents"), await get("/api/event"), await trees({})]).toEqual([401, 401, 401])
  expect([await get("/subagents", { cookie }), await trees({ cookie, origin })]).toEqual([200, 200])
  expect(await trees({ cookie, origin: lab.server.url })).toBe(403)
  const { id } = await lab.root()
  for (const path of ["/api/session", `/api/session/${id}`, `/api/session/${id}/message`])
    expect(await get(path, { cookie })).toBe(404)
})

test("an agent's shell gets no link", async () => {
  const result = await lab.run(["subagent", "open"], { binary: launcher, env: { OPENCODE_SESSION_ID: "ses_agent" } })
  expect(result).toMatchObject({ code: 1, stdout: "" })
})
