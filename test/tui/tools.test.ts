import { expect, test } from "vitest"
import { nesting } from "#lab/config"
import { importChild } from "#lab/import"
import { KEYS } from "#lab/terminal"
import { sharedLab } from "#lab/vitest"
import { sharedTui } from "./shared"

const ask = (action, resource) => ({ action, resource, effect: "ask" })
const permissions = [ask("shell", "echo *"), ask("subagent", "explore"), ask("subagent_read", "explore")]
const lab = await sharedLab({ config: [nesting, { permissions }] })
const root = await lab.root({ title: "The root" })
const tui = await sharedTui(lab, root)

const spawn = (description, agent = "general") => root.spawn({ description, agent, background: true })

const tree = (text) => tui.shows(text, "sidebar")

/** Waits for an ask with this title, allows it from the keyboard, and gives what the screen said as one line. */
async function allow(title) {
  await tui.shows(title)
  const screen = await tui.shows("Allow once")
  tui.type(KEYS.enter)
  await tui.hides("Permission required")
  return screen
    .split("\n")
    .map((line) => line.slice(0, 96).replace("┃", "").trim())
    .join(" ")
}

test("a row follows its child from a tool's input to the tool and to a failure", async () => {
  const child = await spawn("Build it")
  const step = await child.step()
  step.toolInput("shell", '{"command":')
  await tree("running · preparing shell")
  step.moreInput('"while [ ! -e go ]; do sleep 0.05; done"}').end()
  await tree("running · shell")
  lab.sandbox.write("go", "")
  await tui.hides("running · shell", "sidebar")
  ;(await child.step()).fail(400, { message: "No such model" })
  await root.notice(child)
  await root.prompt("Something else.")
  await tui.shows(/Something else\.[^]*Noted\./)
  await tree(/✗ Build it +general\n {2}failed\n {2}.*No such model/)

  tui.type("\x18h")
  await tui.shows("x dismiss")
  tui.type("x")
  await tui.shows("Nothing needs you")
  tui.type(KEYS.escape)
  await tree(/✗ Build it +general · failed/)
})

test("a cancel names the child and all that goes with it, and Enter allows it", async () => {
  const manager = await spawn("Migrate the tests", "manager")
  const worker = await manager.spawn({ background: true })
  await worker.call("shell", { command: "sleep 600", background: true })
  await manager.prompt("One more thing", { delivery: "queue" })

  const cancelled = root.call("subagent_cancel", { sessionID: manager.id })
  expect(await allow(/Stop.*manager.*"Migrate the tests"/)).toMatch(/1 subagent.*1 shell.*1 queued.*2 of/)
  expect((await cancelled).text).toContain(manager.id)
  await tree(/■ Migrate the.* stopped/)
  await tui.shows('✓ Stop subagent "Migrate the tests"')
})

test("a withdrawal, an interrupt and a remove each say what they do", async () => {
  const { id: sessionID } = await spawn("Audit")
  const sent = await root.call("subagent_send", { sessionID, prompt: "Also the docs", delivery: "queue" })

  const withdrawn = root.call("subagent_cancel", { sessionID, inboxID: sent.metadata.inboxID })
  expect(await allow(/Withdraw.*general.*"Audit"/)).toContain('"Also the docs"')
  await withdrawn

  const interrupted = root.call("subagent_send", { sessionID, prompt: "Start over", delivery: "interrupt" })
  expect(await allow(/Interrupt.*general.*"Audit"/)).toContain('"Start over"')
  await interrupted

  const removed = root.call("subagent_remove", { sessionID })
  expect(await allow(/Delete.*general.*"Audit"/)).toContain("transcript")
  await removed
  await tui.hides("Subagents", "sidebar")
  await tui.shows('✓ Delete subagent "Audit"')
})

test("where a rule makes a follow-up or a read ask, the ask names the child's own agent", async () => {
  const spawned = spawn("Look", "explore")
  await allow("# Explore Subagent")
  const { id: sessionID } = await spawned

  const sent = root.call("subagent_send", { sessionID, prompt: "Further" })
  expect(await allow(/work.*explore.*"Look"/)).toContain('"Further"')
  await sent
  const read = root.call("session_messages", { sessionID })
  await allow(/Read.*explore.*"Look"/)
  expect((await read).error).toBe(false)
})

test("a forked child and its own ask appear at once, and the ask can be answered", async () => {
  const original = await spawn("Audit every request handler")
  await original.finish()
  await root.notice(original)
  const fork = await root.launch("subagent_fork", { sessionID: original.id, prompt: "Go on", background: true })
  await tree("● Audit every requ… (fork #1) general")

  const echoed = fork.call("shell", { command: "echo from the fork" })
  await tree("needs permission")
  await allow(/┃ +(\$|-) echo from the fork/)
  expect((await echoed).text).toContain("from the fork")
  await tui.shows('✓ Fork subagent "Audit every request handler" · background · Go on')
})

test("the ask of a child that is stopped leaves the screen", async () => {
  const child = await spawn("Asks")
  void child.call("shell", { command: "echo never" })
  await tui.shows("Permission required")
  await child.interrupt()
  await tree("stopped")
  expect(await tui.hides("Permission required")).not.toContain("Allow once")
})

test("a call is one line that names the child, and a click shows its result", async () => {
  const child = await spawn("Survey")
  await child.finish()
  await root.notice(child)
  const sessionID = child.id
  const other = await importChild(root, ["Do.", "Done."])
  const calls = [
    ["session_messages", { sessionID, full: true }, 'Read the messages of subagent "Survey" · in full'],
    ["session_context", { sessionID }, 'Read the context of subagent "Survey"'],
    ["session_timeline", {}, "Read the timeline of this session"],
    ["subagent_wait", { sessionIDs: [sessionID] }, 'Wait for subagent "Survey"'],
    ["subagent_cancel", { sessionIDs: [sessionID, other.id] }, "Stop 2 subagents"],
    ["subagent_send", { sessionID, prompt: "And\nthe rest" }, 'Send to subagent "Survey" · And the rest'],
    ["session_status", {}, "Check subagents"],
  ]
  for (const [tool, input, line] of calls) {
    await root.call(tool, input)
    expect(await tui.shows(`✓ ${line}`)).not.toMatch(/sessionID|ses_/)
  }
  await tui.until("the turn to end", () => /Check subagents[^]*Noted\.[^]*Build · /.test(tui.screen()))
  tui.click(tui.locate("Check subagents"))
  await tui.shows("output:")
})

test("the asks and lines of other tools are as they were", async () => {
  const called = root.call("shell", { command: "echo mine" })
  await allow("$ echo mine")
  await called
  await root.call("made_up", { colour: "red" })
  expect(await tui.shows("✗ made_up")).toContain("made_up [colour=red]")
})
