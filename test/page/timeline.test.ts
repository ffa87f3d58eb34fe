import { readdirSync, readFileSync } from "node:fs"
import path from "node:path"
import { expect, test } from "vitest"
import { centPerToken, nesting, rescueAfter, unheld } from "#lab/config"
import { sharedBrowser, sharedLab } from "#lab/vitest"
import { hung, rootWith } from "../sessions"
import { at, region } from "./support"

const asks = { permissions: [{ action: "shell", resource: "echo *", effect: "ask" }] }
const lab = await sharedLab({ config: [nesting, centPerToken, asks] })
const browser = await sharedBrowser(lab)

const timeline = async ({ id }) => (await lab.http.rpc("subagent", "timeline", { sessionID: id })).entries
const kinds = (entry) => (entry.spans ?? []).map((span) => span.kind)
const command = async ({ id }) => (await lab.run(["subagent", "timeline", id, "--server", lab.server.url])).stdout

/** When the server last noted that it runs this session, where a kill leaves that. */
function noted({ id }) {
  const folder = path.join(lab.sandbox.home, ".local/share/opencode/subagent-timings")
  try {
    const files = readdirSync(folder).map((name) => readFileSync(path.join(folder, name), "utf8"))
    return JSON.parse(files.find((file) => file.includes(id))).at
  } catch {
    return 0
  }
}

test("an ask, a retry, a silence and a loop are told from work, and a restart changes none of it", async () => {
  const root = await rootWith(lab, "impatient", rescueAfter("2 seconds"))
  const quick = await root.spawn({ description: "Quick", background: true })
  await quick.finish()
  const child = await root.spawn({ description: "Troubled", background: true })
  await child.call("shell", { command: "sleep 1.5" })
  const asked = child.call("shell", { command: "echo asked" })
  const ask = await child.ask()
  await lab.poll("the ask to outlast the sleep", async () => {
    const [, slept, waiting] = await timeline(child)
    return waiting.durationMs > slept.durationMs + 500
  })
  expect((await timeline(child)).at(-1).spans).toMatchObject([{ kind: "person", open: true }])
  await ask.allow()
  await asked
  ;(await child.step()).fail(500, { retryAfterMs: 600 })
  await (await child.step()).text("Half a").mute().closed
  for (const _ of Array(5)) await child.call("read", { path: "missing.txt" })
  await child.finish()
  await root.rested()

  const entries = await timeline(child)
  const [run, slept, echo, ...reads] = entries
  expect(new Set(kinds(run))).toEqual(new Set(["person", "retry", "silence", "loop"]))
  expect(run.spans.find((span) => span.kind === "loop").times).toBe(reads.length)
  expect([slept, echo, ...reads].map(kinds)).toEqual([[], ["person"], ...reads.map(() => ["loop"])])
  expect(echo.workMs).toBe(echo.durationMs - echo.spans[0].durationMs)
  expect(run.slowest).toMatchObject({ name: "shell", target: "sleep 1.5" })
  expect((await root.call("session_timeline", { sessionID: child.id })).text).toContain('"heldUpBy":["person"]')

  await lab.restart()
  expect(await timeline(child)).toEqual(entries)
  const printed = await command(root)
  expect(printed).toMatch(/slowest.*sleep 1\.5.*Troubled.*\n.*cost.*Troubled/i)
  expect(printed).toMatch(/Troubled.*█.*\?.*·/)

  const page = await browser.visit(at(root))
  const answers = region(page, "Timeline").getByRole("definition")
  await answers.getByText("sleep 1.5").waitFor()
  expect(await answers.allInnerTexts()).toEqual(Array(2).fill(expect.stringContaining("Troubled")))
  const lane = region(page, "Timeline").getByRole("row", { name: "Troubled" })
  expect(await lane.innerText()).toMatch(/person.*silent.*retrying.*looping/s)
  const shapes = await lane.locator(".piece").evaluateAll((all) =>
    all.map((piece) => {
      const { backgroundImage, borderTopWidth } = getComputedStyle(piece)
      return backgroundImage.replace(/rgba?\(.*?\)/g, "") + borderTopWidth
    }),
  )
  expect(new Set(shapes).size).toBe(5)

  await answers.first().getByRole("link").press("Enter")
  await page.getByRole("row", { name: /5× read missing\.txt.*looping/ }).waitFor()
  await page.getByRole("row", { name: /echo asked.*person/ }).waitFor()
})

test.each(["kill", "stop"])(
  "after a %s of the server a call keeps its time, and a parent that waited is not done",
  async (end) => {
    const root = await rootWith(lab, "unheld", unheld)
    const middle = await root.spawn({ agent: "manager", description: "Middle", background: true })
    const leaf = await hung(middle, { description: "Leaf" })
    await middle.finish("It is under way.")
    leaf.hanging.call("shell", { command: "sleep 60" }).end()
    const { created } = await leaf.event("session.tool.called")
    const seen = await lab.poll("the server to note the call", () => noted(leaf) > created + 500 && noted(leaf))
    await lab.server[end]()
    await lab.restart()

    const [run, call] = await timeline(leaf)
    expect([run, call]).toMatchObject([{ cutOff: true, slowest: { target: "sleep 60" } }, { cutOff: true }])
    expect(Date.parse(call.endedAt)).toBeGreaterThanOrEqual(seen)
    expect(noted(leaf)).toBe(0)
    expect(await command(root)).toMatch(/slowest.*≥.*sleep 60.*Leaf/i)
    const page = await browser.visit(at(root))
    await page
      .getByRole("navigation")
      .getByRole("link", { name: /Middle.*waiting/ })
      .waitFor()
    await page.getByRole("row", { name: /Leaf.*cut off.*≥/ }).waitFor()

    // opencode closes the call when the session goes on, and the time in between is not the call's.
    await lab.http.rpc("subagent", "retry", { sessionID: leaf.id })
    await leaf.finish()
    await middle.finish()
    expect((await timeline(leaf)).slice(0, 2)).toEqual([run, call])
    await root.rested()
    expect((await middle.record()).awaiting).toBeUndefined()
  },
)
