import { expect, test } from "vitest"
import { stallAfter } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { CALL, inLine } from "../facts"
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

test("a server error that meets three children at once is not taken for a refusal", async () => {
  const root = await rootWith(lab, "outage", {})
  const children = [await hungOn(root, "anthropic"), await hungOn(root, "anthropic"), await hungOn(root, "anthropic")]
  for (const child of children) child.hanging.fail(500)
  for (const child of children) expect((await child.finish()).request.body.tools[0].eager_input_streaming).toBe(true)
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
  ["the output limit cuts", "", "length", "cut"],
  ["the output limit cuts after a raw tab", "\t", "length", "cut"],
  ["ends as invalid JSON", '" oops', "tool_calls", "invalid"],
  ["has a backslash that escapes nothing", 'C:\\data\\new"}', "tool_calls", "invalid"],
])("on Anthropic, input that %s does not run, is kept, and has its cause named", async (_, rest, finish, cause) => {
  const root = await lab.root()
  const child = await writing(root, "anthropic")
  child.hanging.moreInput(rest).end({ finish })
  await child.finish("I gave up.")
  const [line] = inLine('"write"', '"report.md"', /.*/).exec((await root.notice(child)).text) ?? [""]
  expect(["cut", "invalid"].filter((each) => CALL[each].test(line))).toEqual([cause])
  expect(lab.sandbox.read("report.md")).toBeUndefined()
  expect(count(await transcript(root, child))).toBe(40)
  expect(count((await (await fork(root, child)).finish()).request.text)).toBe(40)
})

test.each(["anthropic", "chat"])("on %s, a call with raw control characters runs as written", async (on) => {
  const root = await lab.root()
  const child = await hungOn(root, on)
  child.hanging.reasoning("A table.").toolInput("write", `{\n\t"path":"${on}.tsv",\n\t"content":"a\tb\r\n`)
  child.hanging.moreInput('\\"c\\"\\t\\\\\t\f\n"\n}').end()
  const { request } = await child.finish("Written.")
  expect(lab.sandbox.read(`${on}.tsv`)).toBe('a\tb\r\n"c"\t\\\t\f\n')
  expect(request.text).not.toMatch(CALL.halfWritten)
  expect((await root.notice(child)).text).toMatch(new RegExp(`>\nWritten\\.\n\n.*"${on}.tsv".*\n</subagent>$`))
})

test("on Responses, a patch with raw line breaks runs, and the provider gets the call back under its ID", async () => {
  const child = await hungOn(await lab.root(), "responses")
  const patch = "*** Begin Patch\n*** Add File: patched.tsv\n+a\tb\n*** End Patch"
  child.hanging.reasoning("A table.").toolInput("patch", `{"patchText":"${patch}"}`).end()
  const { request } = await child.finish()
  expect(lab.sandbox.read("patched.tsv")).toBe("a\tb\n")
  expect(request.body.input.find((item) => item.type === "function_call").id).toMatch(/^fc_/)
})
