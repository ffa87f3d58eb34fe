import { expect, test } from "vitest"
import { stallAfter } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { rootWith } from "../sessions"
import { fork, hungOn, readable, transcript } from "./cuts"

const lab = await sharedLab()

const ITEMS = Array.from({ length: 40 }, (_, index) => `Item ${index + 1}.`)
const START = '{"path":"report.md","content":"'
const count = (text) => ITEMS.filter((item) => text.includes(item)).length

async function writing(root, protocol) {
  const child = await hungOn(root, protocol)
  child.hanging.toolInput("write", START)
  for (const item of ITEMS) child.hanging.moreInput(`${item}\\n`)
  await child.hanging.received()
  return child
}

test.each(["anthropic", "responses"])("on %s, all 40 items of a hung write are readable and in a fork", async (on) => {
  const root = await lab.root()
  const child = await writing(root, on)
  await readable(lab, root, child, "Item 40.")
  expect(count(await transcript(root, child))).toBe(40)
  const { request } = await (await fork(root, child)).finish()
  expect([request.protocol, count(request.text)]).toEqual([on, 40])
})

test("a gateway that refuses the option is asked again without it, and the child sees no error", async () => {
  const root = await lab.root()
  const child = await hungOn(root, "gateway")
  expect((await lab.model.rejected()).message).toContain("eager_input_streaming")
  child.hanging.text("Done.").end()
  expect(await root.notice(child)).toMatchObject({ state: "completed" })
  expect(child.events("session.retry.scheduled")).toEqual([])
})

test("with the setting off, Claude holds the items back", async () => {
  const config = { providers: { "lab-anthropic": { settings: { subagentToolStreaming: false } } } }
  const root = await rootWith(lab, "off", config)
  const child = await writing(root, "anthropic")
  await readable(lab, root, child, "report.md")
  expect(count(await transcript(root, child))).toBe(0)
})

test("on Anthropic, a child that writes one file for longer than the stall time-out is running all along", async () => {
  const root = await rootWith(lab, "impatient", stallAfter("3 seconds"))
  const child = await hungOn(root, "anthropic")
  await child.hanging.toolInput("write", START).received()
  const lastActivity = async () => Date.parse((await child.record()).lastActivity)
  const first = await lastActivity()
  const pen = setInterval(() => child.hanging.moreInput("word "), 50)
  await lab
    .poll("its last activity to move on", async () => (await lastActivity()) > first + 4000)
    .finally(() => clearInterval(pen))
  expect(new Set(child.states())).toEqual(new Set(["running"]))

  // Anthropic's pings go on, and are no activity.
  await child.reaches("stalled")
})

test.each([
  ["the output limit cuts", "", "length"],
  ["ends as invalid JSON", '" oops', "tool_calls"],
])("on Anthropic, input that %s does not run, and is kept and named as any cut call is", async (_, rest, finish) => {
  const root = await lab.root()
  const child = await writing(root, "anthropic")
  child.hanging.moreInput(rest).end({ finish })
  await child.finish("I gave up.")
  expect((await root.notice(child)).text).toContain('"write" on "report.md" was cut before its input was complete')
  expect(lab.sandbox.read("report.md")).toBeUndefined()
  expect(count(await transcript(root, child))).toBe(40)
  expect(count((await (await fork(root, child)).finish()).request.text)).toBe(40)
})
