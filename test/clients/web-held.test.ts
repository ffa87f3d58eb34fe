import { expect, test, vi } from "vitest"
import { sharedBrowser, sharedLab } from "#lab/vitest"
import { hung } from "../sessions"

vi.setConfig({ testTimeout: 180_000 })

const lab = await sharedLab()
const browser = await sharedBrowser(lab)

test("in the web client a held root answers a prompt and has it undone, and its child goes on", async () => {
  const root = await lab.root()
  const child = await hung(root)
  const page = await browser.visit(`/server/${Buffer.from(lab.server.url).toString("base64url")}/session/${root.id}`)
  const input = page.locator('[contenteditable="true"]')
  const command = async (name, description) => {
    await input.fill(name)
    await page.getByText(description).click()
  }

  root.hold()
  await input.fill("Still there?")
  expect(await root.isHeld()).toBe(true)
  await input.press("Enter")
  expect((await root.finish("Quite so.")).request.news).toContain("Still there?")
  await page.getByText("Quite so.").waitFor()
  expect(await root.isHeld()).toBe(true)

  await command("/undo", "Undo the last message")
  await page.getByText("Quite so.").waitFor({ state: "hidden" })
  await input.getByText("Still there?").waitFor()
  expect((await root.info()).revert).toBeDefined()

  await command("/redo", "Redo the last undone message")
  await page.getByText("Quite so.").waitFor()

  expect(child.hanging.open).toBe(true)
  child.hanging.text("Found it.").end()
  expect((await root.finish("The child found it.")).request.news).toContain("Found it.")
  await page.getByText("The child found it.").waitFor()
})
