import { expect, onTestFinished, test } from "vitest"
import { project } from "#build/binary"
import { ensurePlugin } from "#build/plugin"
import { built } from "#lab/binary"
import { attach, KEYS } from "#lab/terminal"
import { ownLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { finished, hung } from "../sessions"
import { configure } from "../tui/shared"
import { machine, withPlugin } from "./support"

const onStock = await machine()
const options = { stall_timeout: "1 second", rescue: false }
const [DOWN, PICK, READ, STOP] = ["\x1b[B", "\x18o", "\x12", "\x04"]

/** The TUI is open first, and has shown an earlier child, so it learns of this one only from events. */
async function stalledIn(lab) {
  const root = await lab.root({ title: "The root" })
  const earlier = await finished(root, "Done.", { description: "Earlier" })
  configure(lab)
  const tui = attach(lab, root)
  onTestFinished(() => tui.close())
  await tui.shows("Earlier", "sidebar")
  await earlier.remove()
  await tui.hides("Earlier", "sidebar")
  const child = await hung(root, { description: "Audit" })
  startFile(child.hanging, "audit.md").lines(["First finding.", "Second finding."])
  await tui.shows(/Audit.*\n +stalled/, "sidebar")
  return { tui, child }
}

test.each([
  ["the built folder", ensurePlugin],
  ["the package", () => project],
])("stock's TUI, given %s, shows the tree, and its keys read and stop a stalled subagent", async (_, folder) => {
  const { tui, child } = await stalledIn(await ownLab({ ...onStock, files: withPlugin(options, await folder()) }))
  tui.type(PICK)
  await tui.shows("ctrl+r")
  tui.type(READ)
  await tui.shows("Second finding.")
  tui.type(KEYS.escape)
  await tui.hides("Second finding.")

  tui.type(PICK)
  await tui.shows("ctrl+d")
  tui.type(STOP)
  await tui.shows(/Stop "Audit"/)
  tui.type(KEYS.enter)
  expect((await child.reaches("idle")).ending).toMatchObject({ reason: "cancelled", by: "user" })
})

test("our binary's TUI shows one tree when the config names the plugin too", async () => {
  const lab = await ownLab({ binary: built(), files: withPlugin(options, await ensurePlugin()) })
  const { tui } = await stalledIn(lab)
  tui.type("/plugins")
  await tui.shows("/plugins")
  tui.type(KEYS.enter)
  await tui.shows(/opencode\.sidebar\.subagents +local/)
  tui.type(KEYS.escape)
  await tui.hides("opencode.sidebar.subagents")
  expect((await tui.shows(/Audit.*\n +stalled/, "sidebar")).match(/^Subagents/gm)).toHaveLength(1)
  // opencode's own list gets this word from the built-in tree.
  tui.type(DOWN)
  await tui.shows(/General: Audit +Stalled/)
})
