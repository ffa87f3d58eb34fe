import { once } from "node:events"
import { chmodSync } from "node:fs"
import { createServer } from "node:http"
import { expect, onTestFinished, test } from "vitest"
import { stock } from "#lab/binary"
import { Terminal } from "#lab/terminal"
import { sharedBrowser, sharedLab } from "#lab/vitest"
import { finished, hung } from "../sessions"
import { at, button, heading } from "./support"

const lab = await sharedLab()
const browser = await sharedBrowser(lab)
const open = (args, overrides) => lab.run(["subagent", "open", ...args, "--server", lab.server.url], overrides)
const child = await hung(await lab.root(), { description: "Private task" })

test("without the password there is only a form, which signs in and keeps the selection", async () => {
  for (const path of ["/subagents", "/subagents/", "/api/subagents"])
    for (const headers of [
      {},
      { authorization: `Basic ${btoa("opencode:wrong")}` },
      { cookie: `opencode_session_${lab.server.port}=9999999999.x` },
    ]) {
      const response = await fetch(lab.server.url + path, { headers })
      expect([response.status, response.headers.get("www-authenticate")]).toEqual([401, null])
      expect(await response.text()).not.toContain("rpc/subagent")
    }
  const allowed = await fetch(`${lab.server.url}/subagents`, { headers: lab.http.headers })
  expect([allowed.status, await allowed.text()]).toEqual([200, expect.stringContaining("rpc/subagent")])
  expect(allowed.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'sha256-[^' ]+';/)

  const page = await browser.visit(at(child), { signIn: "none" })
  await page.getByLabel("Password").fill("wrong ü")
  await button(page, "Sign in").click()
  await page.getByText("That is not the server's password.").waitFor()
  await page.getByLabel("Password").fill(lab.sandbox.password)
  await button(page, "Sign in").click()
  await heading(page, "Private task").waitFor()
  expect(page.url()).toBe(lab.server.url + at(child))

  await page.context().clearCookies()
  await page.getByRole("link", { name: "Sign in again" }).click()
  await page.getByLabel("Password").waitFor()
})

test.each(["pairing", "password"])(
  "another origin can neither act nor frame the page, after a sign-in by %s",
  async (signIn) => {
    const site = createServer((_, response) => response.setHeader("content-type", "text/html").end("<body>"))
    await once(site.listen(0, "127.0.0.1"), "listening")
    onTestFinished(() => void site.close())
    const origin = `http://127.0.0.1:${site.address().port}`
    const page = await browser.visit("/api/info", { signIn, origins: [origin], tolerate: /frame-ancestors/ })
    await page.goto(`/api${at(child)}`)
    await heading(page, "Private task").waitFor()

    // While it routes requests, Playwright answers each preflight itself, and allows everything.
    await page.context().unrouteAll()
    await page.goto(origin)
    await page.evaluate(
      async ({ server, input }) => {
        const json = JSON.stringify({ input })
        for (const path of ["subagent/cancel", "%73ubagent/remove"])
          for (const type of ["", "text/plain", "application/json"])
            for (const mode of ["cors", "no-cors"]) {
              const request = { method: "POST", mode, credentials: "include", body: new Blob([json], { type }) }
              await fetch(`${server}/api/rpc/${path}`, request).catch(() => {})
            }
        const frame = Object.assign(document.createElement("iframe"), { src: `${server}/subagents` })
        await new Promise((resolve) => document.body.append(Object.assign(frame, { onload: resolve })))
      },
      { server: lab.server.url, input: { sessionIDs: [child.id] } },
    )
    expect((await child.record()).state).toBe("running")
    expect(page.frames()[1].url()).toMatch(/^chrome-error:/)
  },
)

test("a child links to its session in the web client", async () => {
  const done = await finished(await lab.root(), "The answer is 42.")
  const page = await browser.visit(at(done), { tolerate: /another origin: https:/ })
  await page.getByRole("link", { name: "Open in the web client" }).click()
  await page.locator("#root").getByText("The answer is 42.").waitFor()
})

test.each([
  ["ours", "/subagents", (script) => script],
  ["stock's", "/api/subagents", (script) => script.replace(/^self\.addEventListener[^]*?\n\}\);\n/, "")],
])("with the web client's service worker being %s, the page is at %s", async (_, path, asServed) => {
  const page = await browser.visit("/api/info", { serviceWorkers: "allow" })
  // It would first download all of the web client's 2,800 files.
  const body = asServed(await (await fetch(`${lab.server.url}/sw.js`)).text()).replace(
    /\{url:"(?!index\.html)[^}]*\},?/g,
    "",
  )
  await page.context().route("**/sw.js", (route) => route.fulfill({ body, contentType: "text/javascript" }))
  await lab.waits.for("the service worker", () =>
    page.evaluate(() =>
      navigator.serviceWorker
        .register("/sw.js")
        .then(() => navigator.serviceWorker.ready)
        .then(() => {}),
    ),
  )
  await page.goto(`${path}?session=${child.id}`)
  await heading(page, "Private task").waitFor()
  await page.reload()
  await heading(page, "Private task").waitFor()
  expect(await page.evaluate(() => navigator.serviceWorker.controller !== null)).toBe(true)
})

test("`open` prints a link without the password, which signs one browser in and selects the child", async () => {
  const { code, stdout } = await open([child.id.slice(-8)])
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^http:\S+\n$/)])
  for (const secret of [lab.sandbox.password, btoa(`opencode:${lab.sandbox.password}`)])
    expect(stdout).not.toContain(secret)
  const page = await browser.visit(stdout.trim(), { signIn: "none" })
  await heading(page, "Private task").waitFor()
  await page.goto(stdout.trim())
  await heading(page, "Private task").waitFor()
  await (await browser.visit(stdout.trim(), { signIn: "none" })).getByLabel("Password").waitFor()

  const agents = await open([child.id], { env: { OPENCODE_SESSION_ID: child.id } })
  expect(agents.stdout).toBe(`${lab.server.url}${at(child)}\n`)
  expect(await open(["nothing"])).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("No subagent") })
})

test("in a terminal with no service running, `open` starts the browser, and serves the page until Ctrl+C", async () => {
  for (const opener of ["xdg-open", "open"]) {
    lab.sandbox.write(`bin/${opener}`, `#!/bin/sh\necho "$1" > "$HOME/opening" && mv "$HOME/opening" "$HOME/opened"\n`)
    chmodSync(lab.sandbox.path(`bin/${opener}`), 0o755)
  }
  const requests = lab.model.requests.all.length
  const terminal = new Terminal(lab, ["subagent", "open", child.id], {
    env: { PATH: `${lab.sandbox.path("bin")}:${process.env.PATH}` },
  })
  onTestFinished(() => terminal.close())
  await terminal.shows("Ctrl+C ends it")
  const link = (await lab.poll("the browser to be started", () => lab.sandbox.read("~/opened"))).trim()
  const page = await browser.visit(link, { signIn: "none" })
  await heading(page, "Private task").waitFor()
  terminal.type("\x03")
  await terminal.exited
  await page.getByText("Disconnected").waitFor()
  expect(lab.model.requests.all).toHaveLength(requests)
})

test("`open` says so when the server is stock opencode", async () => {
  const server = await lab.serve({ binary: stock() })
  const result = await lab.run(["subagent", "open", "--server", server.url])
  expect(result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("stock opencode") })
})
