import { expect, test } from "vitest"
import { crowdStage } from "#demo/tree"
import { KEYS } from "#lab/terminal"
import { sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { hung } from "../sessions"
import { sharedTui } from "./shared"

const lab = await sharedLab(crowdStage)
const root = await lab.root({ title: "The root" })
const tui = await sharedTui(lab, root)

const ctrl = (letter) => String.fromCharCode(letter.charCodeAt(0) - 96)
const leader = (letter) => ctrl("x") + letter
const [DOWN, END] = ["\x1b[B", "\x1b[F"]
const items = Array.from({ length: 40 }, (_, index) => `Item ${index + 1}.`)

function press(keys, shown) {
  tui.type(keys)
  return tui.shows(shown)
}

async function submit(text, shown) {
  await press(text, text)
  return press(KEYS.enter, shown)
}

async function close(text) {
  tui.type(KEYS.escape)
  await tui.hides(text)
}

async function stalled(lines = items) {
  const child = await hung(root, { description: "Audit" })
  startFile(child.hanging, "audit.md").lines(lines)
  await tui.shows(/! Audit.*\n +stalled/, "sidebar")
  return child
}

test("the sidebar names the keys, and the list reads a whole draft, as text", async () => {
  await stalled(["\x1b[2J\x1b]2;owned\x07  Indented \x1b[31mred", ...items])
  expect(tui.sidebar()).toContain("ctrl+x o pick · ctrl+x z stop all")
  await press(leader("o"), /draft +send +fork +stop +changes.*\n.*ctrl\+r +ctrl\+s +ctrl\+f +ctrl\+d +ctrl\+g/)
  const screen = await press(ctrl("r"), /Draft of "Audit"[^]*write audit.md · 41 lines[^]*Item 1\./)
  expect(screen).toContain("  Indented red")
  expect(screen).not.toMatch(/owned|Item 40/)
  expect(screen).toContain("opencode-supervise subagent recover")
  await press(END, "Item 40.")
  await close("Draft of")
})

test("an opened child shows its draft as it grows, and opencode's own list says that it stalled", async () => {
  const child = await stalled()
  await press(leader("o"), /Subagents +esc/)
  await press(KEYS.enter, /Draft · write audit.md · 40 lines[^]*Item 40\.[^]*ctrl\+x k stop/)
  expect(await tui.shows(/General: Audit +Stalled/)).not.toContain("Running")
  child.hanging.moreInput("Item 41.")
  await tui.shows("Item 41.")

  await press(leader("k"), 'Stop "Audit"?')
  await press(KEYS.enter, /Item 41\.[^]*stopped · ctrl/)
  expect((await child.record()).ending).toEqual({ reason: "cancelled", by: "user" })
  await close("Draft ·")
})

test("a message interrupts a stalled child, which keeps its draft, and the parent learns who wrote", async () => {
  const child = await stalled()
  await press(leader("p"), /Message a subagent +esc/)
  await press(KEYS.enter, 'Message "Audit"')
  await submit("Wrap it up.", "When should it read this?")
  // Going back loses nothing.
  await press(KEYS.escape, /Message "Audit"[^]*Wrap it up\./)
  await press(KEYS.enter, "When should it read this?")
  await press(KEYS.enter, 'Sent to "Audit"')
  expect((await child.finish("Wrapped.")).request.text).toMatch(/Item 40[^]*Wrap it up\./)
  expect((await root.notice(child, { state: "completed" })).text).toMatch(/user.*interrupt/)
})

test("two forks of one child have its draft, and can be told apart", async () => {
  const child = await stalled()
  for (const number of [1, 2]) {
    await press(leader("o"), /Subagents +esc/)
    await press(ctrl("f"), 'Fork "Audit"')
    await submit(`Try way ${number}.`, /Stop it[^]*Let both go on/)
    await press(DOWN + KEYS.enter, 'Forked "Audit"')
    const step = await lab.model.take((request) => request.parentID === root.id && request.sessionID !== child.id)
    expect(step.request.text).toMatch(new RegExp(`Item 40[^]*Try way ${number}`))
    step.text("Done.").end()
    await tui.shows(`✓ Audit (fork #${number})`, "sidebar")
  }
})

test("a retry has a stalled child go on from its draft, and its question is answered in a dialog", async () => {
  const child = await stalled()
  await press(leader("o"), /retry.*\n.*ctrl\+t/)
  await press(ctrl("t"), '"Audit" goes on')
  const step = await child.step()
  expect(step.request.news).toContain("Item 40")
  const asked = child.call("ask_parent", { question: "Drop the column?" }, step)
  await tui.shows(/\? Audit.*\n +asking its parent\n +Drop the column\?/, "sidebar")
  await press(leader("o"), /Subagents +esc/)
  await press(ctrl("s"), /Answer "Audit"[^]*Drop the column\?/)
  await submit("Keep it.", 'Sent to "Audit"')
  expect((await asked).text).toBe("Keep it.")
})

test("an answer goes to no other question than the one on screen, of which a long one shows its end", async () => {
  const child = await root.spawn({ description: "Asker", background: true })
  const first = child.call("ask_parent", { question: `${"Some background. ".repeat(200)}Keep the column?` })
  await tui.shows(/\? Asker/, "sidebar")
  await press(leader("o"), /Subagents +esc/)
  await press(ctrl("s"), /Answer "Asker"[^]*column\?/)
  await child.prompt("Keep it.")
  await first
  const second = child.call("ask_parent", { question: "Drop the table?" })
  await tui.shows("Drop the table?")
  await submit("Yes, keep it", "Nothing was sent")
  await tui.shows(/Answer "Asker"[^]*Drop the table\?[^]*Yes, keep it/)
  await close('Answer "Asker"')
  await child.prompt("No.")
  expect((await second).text).toBe("No.")
  await child.finish()
})

test("a stop that is not confirmed stops nothing", async () => {
  const child = await stalled()
  await press(leader("o"), /Subagents +esc/)
  await press(ctrl("d"), 'Stop "Audit"?')
  await close('Stop "Audit"?')
  await press(DOWN, /General: Audit +Stalled/)
  await close("General: Audit")
  expect(await child.record()).toMatchObject({ state: "stalled" })
})

test("Esc says what it left working, and the palette stops the whole tree", async () => {
  const manager = await root.spawn({ description: "Manage", agent: "manager", background: true })
  const worker = await manager.spawn({ description: "Work", background: true })
  void worker.call("shell", { command: "sleep 600", timeout: 700_000 })
  await manager.finish()
  await tui.shows("running · shell", "sidebar")
  await root.idle()
  const step = root.step()
  await root.prompt("Think for long.")
  await step
  await tui.shows(/esc interrupt/)
  await press(KEYS.escape, /again to interrupt/)
  await press(KEYS.escape, /2 subagents.*ctrl\+x z/)

  await press(ctrl("p"), "Commands")
  await press("Stop all sub", /Stop all subagents.*ctrl\+x z/)
  expect(await press(KEYS.enter, "Stop the whole tree?")).toMatch(/"The root"[^]*"Manage"[^]*"Work"/)
  await press(KEYS.enter, "Stopped 2 subagents")
  await tui.hides("still working")
  expect(await root.rested()).toMatchObject([{ state: "idle" }, { ending: { reason: "cancelled", by: "user" } }])
})
