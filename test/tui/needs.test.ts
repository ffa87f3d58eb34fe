import { afterAll, expect, test } from "vitest"
import { stallAfter } from "#lab/config"
import { attach, KEYS } from "#lab/terminal"
import { sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { project } from "../changes/support"
import { supervision } from "../limits/support"
import { hung } from "../sessions"
import { configure } from "./shared"

// These tests share one TUI and run in order. Each leaves nothing that needs a person.
const lab = await sharedLab({
  config: [
    { permissions: [{ action: "shell", resource: "echo *", effect: "ask" }] },
    { agents: { general: { permissions: [{ action: "question", resource: "*", effect: "allow" }] } } },
  ],
})
const [NEEDS, DOWN, BLUR] = ["\x18h", "\x1b[B", "\x1b[O"]

async function failed(parent, description, status = 400) {
  const child = await hung(parent, { description })
  child.hanging.fail(status, { message: `No, says ${description}` })
  await parent.notice(child)
  return child
}

// These two went wrong before the server and the TUI started.
const { root: earlier, directory } = await project(lab)
const refused = await failed(earlier, "Refused", 401)
const crashed = await hung(earlier, { description: "Crashed" })
await earlier.idle()
await lab.restart()
const root = lab.session(earlier.id)

configure(lab, { attention: { notifications: true } })
const tui = attach(lab, root, { cols: 80, rows: 24, env: { OPENTUI_NOTIFICATION_PROTOCOL: "osc777" } })
afterAll(() => tui.close())
const calls = []
tui.emulator.parser.registerOscHandler(777, (text) => calls.push(text) > 0)

async function asking(description, command) {
  const child = await root.spawn({ description, background: true })
  const ran = child.call("shell", { command })
  return Object.assign(child, { ran, asked: await child.ask() })
}

function press(keys, shown) {
  tui.type(keys)
  return tui.shows(shown)
}

async function close() {
  await tui.shows("Nothing needs you")
  tui.type(KEYS.escape)
  await tui.hides("Nothing needs you")
}

test("five children in five kinds of trouble, in two trees, are put right in ten keys, and each calls at most once", async () => {
  await tui.shows(/2 subagents need you · ctrl\+x h/)
  tui.type(BLUR)
  lab.configure(`${directory}/other`, stallAfter("1 second"))
  const other = await lab.root({ title: "Another tree", location: { directory: `${directory}/other` } })
  const stalled = await hung(other, { description: "Stalled" })
  startFile(stalled.hanging, "audit.md").lines(["The first finding."])
  await tui.until("a call for the stall", () => calls.join().includes("Stalled"))

  // While its parent is at work on a loop, the person is not called for it.
  const looping = await root.spawn({ description: "Looping", background: true })
  const asks = await asking("Asks", "echo one && echo two")
  await root.idle()
  const heeding = root.step()
  for (let turn = 0; turn < 5; turn++) (await looping.step()).call("read", { path: "gone.md" }).end()
  await looping.step()
  await heeding
  await tui.shows("5 subagents need you")
  await tui.until("a call for the ask", () => calls.join().includes("Asks"))
  expect(calls.join()).not.toContain("Looping")
  ;(await heeding).text("I leave that to the user.").end()
  await tui.until("a call for the loop", () => calls.join().includes("Looping"))

  const keys = [
    [NEEDS, /\? Asks[^]*! Stalled[^]*! Looping[^]*! Crashed[^]*✗ Refused/],
    [KEYS.enter, /"Asks" needs permission[^]*echo one && echo two[^]*y allow once/],
    ["y", /✓ Asks/],
    [KEYS.enter, /✓ Stalled/],
    [KEYS.enter, /✓ Looping/],
    [KEYS.enter, /✓ Crashed/],
    [KEYS.enter, /Go on with "Refused"/],
    [KEYS.enter, /✓ Refused/],
  ]
  const goesOn = stalled.finish()
  for (const [key, shown] of keys) await press(key, shown)
  await close()
  expect(keys.map(([key]) => key).join("").length).toBeLessThanOrEqual(10)

  expect((await asks.ran).text).toMatch(/one\s+two/)
  expect((await goesOn).request.text).toContain("The first finding.")
  const [copy] = (await lab.session(crashed.id).record()).forks
  for (const { id } of [asks, looping, refused, { id: copy }]) await lab.session(id).finish()
  const records = await root.rested()
  const modelOf = ({ id }) => records.find(({ sessionID }) => sessionID === id).model
  expect(modelOf(refused)).not.toBe(modelOf(asks))
  const named = calls.filter((call) => call.includes("need")).join()
  expect(named.match(/"\w+"/g)).toEqual(['"Stalled"', '"Asks"', '"Looping"'])
})

test("rows keep their places while others come and go, so no key reaches another child or an ask that was not shown", async () => {
  const [gone, kept] = [await failed(root, "Gone"), await failed(root, "Kept")]
  await tui.shows("2 subagents need you")
  await press(NEEDS, /› ✗ Gone[^]*✗ Kept/)
  await gone.remove()
  // The root's form takes the keys from any dialog that does not hold on to them.
  const curious = await root.spawn({ description: "Curious", background: true })
  const options = ["Red", "Blue"].map((label) => ({ label, description: label }))
  const answered = curious.call("question", { questions: [{ question: "Which colour?", header: "Colour", options }] })
  await tui.shows(/› · Gone[^]*✗ Kept[^]*\? Curious/)

  await press(`${KEYS.enter}y${DOWN}x${KEYS.enter}y`, /› ✓ Kept/)
  expect(await kept.record()).toMatchObject({ state: "idle" })
  expect((await kept.record()).unresolved).toBeUndefined()

  await press(DOWN + KEYS.enter, /Which colour\?[^]*Blue[^]*y answer/)
  await press("y", /Search[^]*Blue/)
  await press(DOWN + KEYS.enter, /✓ Curious/)
  expect((await answered).text).toContain("Blue")
  await curious.finish()

  const asks = await asking("Late", "echo first")
  await tui.shows(/\? Late/)
  // Its ask is answered elsewhere, and it asks for something else, while the first is on screen.
  await press(DOWN + KEYS.enter + KEYS.enter, /echo first[^]*y allow once/)
  await asks.asked.allow()
  await asks.ran
  const second = asks.call("shell", { command: "echo second" })
  const { request } = await asks.ask()
  await tui.hides("echo first")
  await press(`y${KEYS.escape}`, /› · Late[^]*\? Late/)
  expect((await asks.record()).needsInput.requestID).toBe(request.id)

  // The root's own prompt names the child, and the child's session shows the ask too.
  await press(KEYS.escape, /"Late" needs permission[^]*echo second[^]*Allow once/)
  await press(NEEDS, /› \? Late/)
  await press("o", /"Late" needs permission[^]*echo second[^]*n reject[^]*show inactive/)
  await press("n", /Reject the ask/)
  await press("Use printf.", "Use printf.")
  await press(KEYS.enter, /Rejected/)
  expect((await second).text).toContain("Use printf.")
  await asks.finish()
  tui.type(KEYS.escape)
  await tui.hides("show inactive")
})

test("the reason for a no reaches a child whose parent has left its question unanswered", async () => {
  lab.configure(`${directory}/unanswered`, supervision({ alerts: { unanswered: "1 second" } }))
  const parent = await lab.root({ location: { directory: `${directory}/unanswered` } })
  const child = await parent.spawn({ description: "Asker", background: true })
  const asked = child.call("ask_parent", { question: "Drop the column?" })
  await child.question()
  await tui.shows("1 subagent needs you")
  await press(NEEDS, /› \? Asker/)
  await press(KEYS.enter, "n reject")
  await press("n", "What should it do instead?")
  await press("Migrate first", "Migrate first")
  tui.type(KEYS.enter)
  expect((await asked).text).toContain("Migrate first")
  await child.finish()
  await close()
})

test("a message to a child that waits to retry has it go on now, on the model that is chosen", async () => {
  const child = await hung(root, { description: "Limited" })
  child.hanging.fail(429, { retryAfterMs: 540_000 })
  const { model } = await child.reaches("retrying")
  await tui.shows("1 retrying")
  await press("\x18p", /Message a subagent/)
  await press(KEYS.enter, 'Message "Limited"')
  await press("Be brief.", "Be brief.")
  await press(KEYS.enter, "When should it read this?")
  await press(KEYS.enter, 'Go on with "Limited"')
  tui.type(KEYS.enter)
  expect((await child.finish()).request.news).toContain("Be brief.")
  expect((await child.record()).model).not.toBe(model)
})

test("quitting names the children that need a person, and counts those at work", async () => {
  await failed(root, "Broken")
  await hung(root, { description: "Busy" })
  await tui.shows(/1 subagent needs you[^]*1 running/)
  await press("\x03", /"Broken": failed[^]*1 subagent had not[^]*subagent list/)
  expect(await tui.exited).toBe(0)
})
