import { expect, onTestFinished, test, vi } from "vitest"
import { built, stock } from "#lab/binary"
import { KEYS, Terminal } from "#lab/terminal"
import { ownLab, sharedLab } from "#lab/vitest"
import { runEnds, task } from "../limits/support"
import { hung } from "../sessions"

vi.setConfig({ testTimeout: 180_000 })

const lab = await sharedLab()

function attach(on, root) {
  const mini = new Terminal(on, ["mini", "--server", on.server.url, "--session", root.id], { binary: built() })
  onTestFinished(() => mini.close())
  return mini
}

/** Opens mini on a new root, and has it launch a child in the background. */
async function open(on) {
  const root = await on.root()
  const first = root.finish("Ready when you are.")
  await root.prompt("Hello.")
  await first
  const mini = attach(on, root)
  await mini.shows("Ready when you are.")

  const submit = async (text) => {
    mini.type(text)
    await mini.shows(text.trim())
    mini.type(KEYS.enter)
  }
  const shell = async (command) => {
    mini.type("!")
    await mini.shows("Run a command")
    await submit(command)
  }

  // mini waits only for a turn that it has prompted itself.
  root.hold()
  await submit("Launch it.")
  ;(await root.step()).call("subagent", task("Look.", { background: true })).end()
  const hanging = await on.model.take((request) => request.parentID === root.id)
  await root.finish("It is launched.")
  return { root, mini, hanging, submit, shell }
}

test.each([
  ["a held root", () => lab],
  ["a stock server", () => ownLab({ binary: stock() })],
])("on %s, mini runs /compact, a shell command and a prompt while a child works", async (_, made) => {
  const on = await made()
  const { root, mini, hanging, submit, shell } = await open(on)
  expect(await root.isHeld()).toBe(on === lab)
  await mini.shows("It is launched.")

  await submit("/compact ")
  await root.event("session.compaction.ended")
  await mini.hides("interrupt")

  await shell("echo hello")
  await root.event("session.shell.ended")

  await submit("Still there?")
  expect((await root.finish("Quite so.")).request.text).toContain("Still there?")
  await mini.shows("Quite so.")

  expect(hanging.open).toBe(true)
  hanging.text("Found it.").end()
  expect((await root.finish("The child found it.")).request.news).toContain("Found it.")
  await mini.shows("The child found it.")
})

test("mini shows the turn that one result begins while another child works, and /new leaves that child at work", async () => {
  const { root, mini, hanging, submit } = await open(lab)
  root.respond()
  const other = await hung(root)
  await root.idle()
  await mini.hides("interrupt")

  const step = root.step()
  hanging.text("Found it.").end()
  ;(await step).text("One of two is back.")
  await mini.shows("interrupt")
  ;(await step).end()
  await mini.shows("One of two is back.")
  await mini.hides("interrupt")

  await submit("/new ")
  await mini.shows("new session ses_")
  expect(await root.isHeld()).toBe(true)
  expect(runEnds(root)).toHaveLength(1)
  other.hanging.text("Found more.").end()
  expect(await root.notice(other)).toMatchObject({ state: "completed" })
})

test("mini shows the last answer of a root that is held when it opens", async () => {
  const root = await lab.root()
  await hung(root)
  const step = root.finish("I will wait for it.")
  await root.prompt("And now?")
  await step
  const mini = attach(lab, root)
  await mini.shows("I will wait for it.")
  await mini.hides("interrupt")
  expect(await root.isHeld()).toBe(true)
})
