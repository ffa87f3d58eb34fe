import { expect, test } from "vitest"
import { KEYS } from "#lab/terminal"
import { sharedLab } from "#lab/vitest"
import { hung } from "../sessions"
import { sharedTui } from "./shared"

const lab = await sharedLab()
const root = await lab.root({ title: "The root" })
const tui = await sharedTui(lab, root)

async function submit(text, shown = text) {
  tui.type(text)
  await tui.shows(shown)
  tui.type(KEYS.enter)
}

test("a held root takes a prompt, /undo, /redo and Esc, and its child goes on through all of them", async () => {
  const child = await hung(root)
  await tui.shows("esc interrupt")

  const step = root.step()
  await submit("Still there?")
  expect((await step).text("Quite so.").end().request.news).toContain("Still there?")
  await tui.shows("Quite so.")
  await root.idle()
  expect(await root.isHeld()).toBe(true)

  await submit("/undo", "Undo previous message")
  await tui.shows("1 message reverted")
  await tui.hides("Quite so.")

  // The undone prompt is back in the input, and Ctrl+C clears it.
  await tui.shows("Still there?")
  tui.type("\x03")
  await tui.hides("Still there?")
  await submit("/redo", /\/redo +Redo/)
  await tui.shows("Quite so.")
  await tui.shows("esc interrupt")

  tui.type(KEYS.escape)
  await tui.shows("esc again")
  tui.type(KEYS.escape)
  await root.ended()

  expect(child.hanging.open).toBe(true)
  child.hanging.text("Found it.").end()
  expect(await root.notice(child)).toMatchObject({ state: "completed" })
})
