import { expect, onTestFinished, test } from "vitest"
import { built } from "#lab/binary"
import { sharedBrowser, sharedLab } from "#lab/vitest"
import { button, draftOf, heading, save, writing } from "../page/support"
import { hung } from "../sessions"
import { launcher, machine, plugin } from "./support"

// Only the project names the plugin, so the service's own directory has none.
const files = { "opencode.json": JSON.stringify({ plugins: [plugin] }) }
const lab = await sharedLab({ ...(await machine()), service: true, files })
const browser = await sharedBrowser(lab)

/** Starts `subagent open`, and gives the link that it prints. */
async function open(args = [], binary = launcher) {
  const command = lab.sandbox.spawn(["subagent", "open", ...args], lab.launch({ binary }))
  onTestFinished(() => void command.child.kill())
  const [link] = await lab.poll("the link", () => /^http.*(?=\n)/.exec(command.output.stdout))
  return { ...command, link, origin: new URL(link).origin }
}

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
  expect(await get("/api/session", { cookie })).toBe(404)
})

test("an agent's shell gets no link", async () => {
  const result = await lab.run(["subagent", "open"], { binary: launcher, env: { OPENCODE_SESSION_ID: "ses_agent" } })
  expect(result).toMatchObject({ code: 1, stdout: "" })
})
