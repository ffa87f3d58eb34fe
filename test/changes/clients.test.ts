import { expect, onTestFinished, test } from "vitest"
import { onPlugin } from "#lab/host"
import { attach, KEYS } from "#lab/terminal"
import { sharedBrowser, sharedLab } from "#lab/vitest"
import { UNAPPLIED } from "#view/changes"
import { at, button, region } from "../page/support"
import { launcher, machine, servePage } from "../setup/support"
import { configure } from "../tui/shared"
import { project, shell, write } from "./support"

const lab = await sharedLab()
const browser = await sharedBrowser(lab)
const client = onPlugin() ? { client: launcher, env: (await machine()).env } : {}

/** Stock has no page, so `subagent open` serves it. */
async function pageOf(child) {
  if (!onPlugin()) return browser.visit(at(child))
  const { link } = await servePage(lab, [child.id, "--server", lab.server.url], client)
  return browser.visit(link, { signIn: "none" })
}

async function changed() {
  const place = await project(lab, { "code.ts": "old line\n" })
  const child = await place.spawn({ description: "Refactor" })
  await write(child, "code.ts", "new line <b>bold</b> \x1b]2;owned\x07\n")
  await shell(child, "echo x > unsure.txt")
  await child.finish()
  await place.root.notice(child)
  return { ...place, child, files: () => ["code.ts", "unsure.txt"].map((file) => place.read(file)?.slice(0, 3)) }
}

test("the TUI shows a child's files and diff, and a key undoes or applies them", async () => {
  const { root, files } = await changed()
  configure(lab)
  const tui = attach(lab, root)
  onTestFinished(() => tui.close())
  await tui.shows("Refactor", "sidebar")
  tui.type("\x18o")
  await tui.shows("ctrl+g")
  tui.type("\x07")
  const screen = await tui.shows(/code\.ts[^]*someone else[^]*unsure\.txt[^]*-old line[^]*\+new line[^]*u undo/)
  expect(screen).toContain("\\u001b]2;owned")

  tui.type("u")
  await tui.shows("Keep those")
  tui.type(KEYS.enter)
  await tui.shows("Undid")
  expect(files()).toEqual(["old", "x\n"])

  tui.click(tui.locate("Refactor", "sidebar"))
  await tui.shows(/2 files \+2 -1 · undone[^]*ctrl\+x v changes[^]*show inactive/)
  tui.type("\x18v")
  await tui.shows("a apply")
  tui.type("a")
  await tui.shows("Applied")
  expect(files()).toEqual(["new", "x\n"])
})

test("the page shows them as text, and a click undoes or applies them", async () => {
  const { child, files } = await changed()
  const page = await pageOf(child)
  const section = region(page, "Changed files")
  await section.getByText("+new line <b>bold</b>").waitFor()

  await button(section, "Undo…").click()
  await page.getByRole("checkbox", { name: "unsure.txt" }).check()
  await button(page.getByRole("dialog"), "Undo").click()
  await button(section, "Apply…").click()
  expect(files()).toEqual(["old", undefined])

  await button(page.getByRole("dialog"), "Apply").click()
  await button(section, "Undo…").waitFor()
  expect(files()).toEqual(["new", "x\n"])
})

async function inWorktree() {
  const place = await project(lab)
  const child = await place.spawn({ description: "Isolated", worktree: true })
  await write(child, "seen.txt", "first\n")
  return { ...place, child }
}

test("the TUI applies nothing that is newer than the diff on screen", async () => {
  const { root, child, read } = await inWorktree()
  configure(lab)
  const tui = attach(lab, root)
  onTestFinished(() => tui.close())
  await tui.shows("Isolated", "sidebar")
  tui.type("\x18o")
  await tui.shows("ctrl+g")
  tui.type("\x07")
  await tui.shows("a apply")
  await write(child, "unseen.txt", "x\n")
  tui.type("a")
  await tui.shows(/Applied|Nothing was applied/)
  expect(["seen.txt", "unseen.txt"].map(read)).toEqual([undefined, undefined])
})

test("nor does the page, which can also undo a file that is partly applied", async () => {
  const { child, read } = await inWorktree()
  const page = await pageOf(child)
  const [section, dialog] = [region(page, "Changed files"), page.getByRole("dialog")]
  await button(section, "Apply…").click()
  await write(child, "seen.txt", "second\n")
  await button(dialog, "Apply").click()
  await dialog.getByText("Nothing was applied").waitFor()
  expect(read("seen.txt")).toBeUndefined()

  await page.keyboard.press("Escape")
  await section.getByText("+second").waitFor()
  await button(section, "Apply…").click()
  await button(dialog, "Apply").click()
  await button(section, "Undo…").waitFor()
  await write(child, "seen.txt", "second\nthird\n")
  await section.getByText("partly applied").waitFor()
  await button(section, "Undo…").click()
  await button(dialog, "Undo").click()
  await dialog.waitFor({ state: "hidden" })
  expect(read("seen.txt")).toBeUndefined()
})

test("the page's question before a delete names a worktree that gains changes while it is open", async () => {
  const place = await project(lab)
  const child = await place.spawn({ description: "Isolated", worktree: true })
  await shell(child, "true")
  const page = await pageOf(child)
  await button(page, "Delete…").click()
  expect(await page.getByRole("dialog").innerText()).not.toContain("worktree")
  await write(child, "late.txt", "Work.\n")
  await page.getByRole("dialog").getByText("worktree").waitFor()
})

test("the page deletes a worktree that was edited by hand only after it has warned of that", async () => {
  const place = await project(lab)
  const child = await place.spawn({ description: "Isolated", worktree: true })
  await child.finish()
  await place.root.notice(child)
  const { directory } = (await child.record()).worktree
  const page = await pageOf(child)
  await button(page, "Delete…").click()
  lab.sandbox.write(`${directory}/by hand.txt`, "Work.\n")
  const dialog = page.getByRole("dialog")
  const confirm = dialog.getByRole("button", { name: "Delete", exact: true })

  await confirm.click()
  await dialog.getByRole("alert").getByText(directory).waitFor()
  await dialog.getByText(UNAPPLIED).waitFor()
  await confirm.click()
  await dialog.waitFor({ state: "detached" })
  expect(lab.sandbox.read(`${directory}/by hand.txt`)).toBeUndefined()
})

test("the TUI and the page say what a parent's remove or undo would take, once", async () => {
  const { root, child } = await inWorktree()
  const other = await root.spawn({ background: true })
  await shell(other, "echo x > unsure.txt")
  configure(lab)
  const tui = attach(lab, root)
  onTestFinished(() => tui.close())
  const page = await pageOf(root)

  for (const [tool, input, words] of [
    ["subagent_remove", { sessionID: child.id }, "A worktree with changes"],
    ["subagent_changes", { sessionID: other.id, action: "undo" }, "someone else: unsure.txt"],
  ]) {
    const call = root.call(tool, input)
    const ask = await root.ask()
    const screen = await tui.shows(new RegExp(`${words}[^]*Allow once`))
    expect(screen.split(words)).toHaveLength(2)
    const answer = button(page, /^Answer/).first()
    await answer.click()
    const asked = page.getByRole("dialog").getByText(words)
    expect((await asked.innerText()).split(words)).toHaveLength(2)
    await page.keyboard.press("Escape")
    await ask.reject("Keep it.")
    await call
    await answer.waitFor({ state: "detached" })
  }
})
