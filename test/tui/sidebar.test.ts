import { expect, test } from "vitest"
import { crowd, crowdStage, section, SETTLED } from "#demo/tree"
import { faultFiles, Faults } from "#lab/faults"
import { KEYS } from "#lab/terminal"
import { sharedLab } from "#lab/vitest"
import { finished } from "../sessions"
import { configure, sharedTui } from "./shared"

const lab = await sharedLab({ ...crowdStage, files: faultFiles })
const root = await lab.root({ title: "The root" })
const tui = await sharedTui(lab, root)

const tree = async (text) => section(await tui.shows(text, "sidebar"))
const spawn = (description) => root.spawn({ description, background: true })

async function reported(description, answer?) {
  const child = await finished(root, answer, { description, background: true })
  await root.notice(child)
  return child
}

test("the tree takes no room until there is a child, and gives it back when the child is deleted", async () => {
  await root.prompt("Hello")
  await tui.shows("Context", "sidebar")
  const { y } = tui.locate("Context", "sidebar")
  expect(y).toBe(tui.locate("The root", "sidebar").y + 2)

  const child = await spawn("Look around")
  await tree("Look around")
  await child.remove()
  await tui.hides("Subagents", "sidebar")
  expect(tui.locate("Context", "sidebar").y).toBe(y)
})

test("every state is shown with its tool, quiet time or cause, and what needs attention comes first", async () => {
  await crowd(root)
  const shown = await tree(SETTLED)
  expect(shown.replace(/(\d+m )?\d+s/g, "…").split("\n")).toEqual([
    "Subagents 7",
    "? Bump the version            general",
    "  needs permission",
    "  shell: npm version minor",
    "! Audit the handlers          general",
    "  stalled · quiet …",
    "↻ Update the changelog        general",
    "  retrying in … · attempt 2",
    "  Rate limit reached for this model…",
    "○ Migrate the tests           manager",
    "│ waiting for background work",
    "├ ● Port the API tests        general",
    "│   running · shell …",
    "└ ✓ Port the CLI tests        general",
    "✓ Find unused exports         explore",
  ])
  const look = (text) => tui.locate(text, "sidebar")
  expect([look("Audit the").bold, look("Migrate the").bold]).toEqual([true, false])
  expect(new Set(["needs permission", "stalled", "running"].map((text) => look(text).colour)).size).toBe(3)
})

test("a click opens the child", async () => {
  await reported("First", "The first answer.")
  await reported("Second", "The second answer.")
  await tree("✓ Second")
  tui.click(tui.locate("First", "sidebar"))
  expect(await tui.shows("The first answer.")).not.toContain("The second answer.")
  tui.type(KEYS.escape)
  await tui.shows("The root", "sidebar")
})

test("a narrow terminal has one line in place of the sidebar, while there is something to say", async () => {
  await reported("Done already")
  const child = await spawn("Hangs")
  await tree("stalled")
  expect(tui.screen()).not.toContain("/subagents")
  tui.resize(50, 20)
  await tui.shows(/^ +\/subagents · 1 stalled$/m)
  await child.finish()
  await tui.hides("/subagents")
})

test("a title cannot break its row, whatever is in it", async () => {
  await (await reported("Renamed")).rename("two\nlines \x1b[2J\x1b[31mred")
  await reported("漢字".repeat(40))
  expect((await tree(/✓ 漢字.*\n✓/)).split("\n")).toEqual([
    "Subagents 2",
    "✓ 漢字漢字漢字漢字漢字漢字漢… general",
    "✓ two lines red               general",
  ])
})

test("the tree changes colour with the theme", async () => {
  await reported("Themed")
  await tree("✓ Themed")
  const colours = () => ["Subagents", "Themed", "✓"].map((text) => tui.locate(text, "sidebar").colour)
  const before = colours()
  configure(lab, { theme: { name: "gruvbox" } })
  await tui.until("the new theme", () => colours().every((colour, index) => colour !== before[index]))
  expect(colours()[0]).toBe(0xebdbb2)
})

// Last, so that nobody has to delete its children.
test("among 50 children the one that needs attention is on top, and /subagents reaches a hidden one", async () => {
  const titles = Array.from({ length: 49 }, (_, index) => `Shard ${index + 10}`)
  const shards = await Promise.all(titles.map((title) => lab.root({ title, parentID: root.id, agent: "general" })))
  await spawn("The slow one")

  const lines = (await tree(/The slow one.*\n +stalled/)).split("\n")
  expect(lines.slice(0, 2)).toEqual(["Subagents 50", "! The slow one                general"])
  const hidden = titles.filter((title) => !lines.some((line) => line.includes(title)))
  expect(lines.at(-1)).toBe(`+${hidden.length} more · ${hidden.length} idle`)
  expect(tui.sidebar()).toContain("Context")

  tui.type("/subagents")
  await tui.shows("Open a subagent")
  tui.type(KEYS.enter)
  await tui.shows(/Subagents +esc/)
  tui.type(hidden[0])
  await tui.until("the list to be filtered", () => {
    const listed = tui.screen().match(/· Shard \d+ general/g)
    return listed?.length === 1 && listed[0].includes(hidden[0])
  })
  tui.type(KEYS.enter)
  await shards[titles.indexOf(hidden[0])].prompt("Only this one is told.")
  await tui.shows("Only this one is told.")
})

test("while snapshots fail the last tree stays, marked as out of date, and it mends with no further event", async () => {
  const child = await reported("Before")
  await tree(/✓ Before/)
  const fault = await new Faults(lab).hide("kv")
  try {
    await lab.http.patch(`/session/${child.id}`, { title: "After" })
    expect(await tree("out of date")).toMatch(/^Subagents 1 · out of date\n✓ Before/)
  } finally {
    await fault.mend()
  }
  expect(await tree("After")).toMatch(/^Subagents 1\n✓ After/)
})
