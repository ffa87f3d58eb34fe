import { expect, test } from "vitest"
import { stallAfter } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { CALL, inLine } from "../facts"
import { rootWith } from "../sessions"
import { hungOn, readable } from "./cuts"

const lab = await sharedLab()

const patch = (...lines) => ({ patchText: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") })

test("a patch that failed on one file is named, though a later one on another file succeeded", async () => {
  const root = await lab.root()
  const child = await hungOn(root, "responses")
  const failed = await child.call("patch", patch("*** Update File: missing.md", "@@", "-a", "+b"), child.hanging)
  const added = await child.call("patch", patch("*** Add File: other.md", "+text"))
  expect([failed.error, added.error]).toEqual([true, false])
  await child.finish()
  expect((await root.notice(child)).text).toMatch(inLine('"patch"', '"missing.md"', CALL.failed))
})

test("a patch that was cut is named by its files, less those that were written later", async () => {
  const root = await lab.root()
  const child = await hungOn(root, "responses")
  const input = JSON.stringify(patch("*** Add File: one.md", "+1", "*** Add File: two.md", "+Second"))
  child.hanging.toolInput("patch", input.slice(0, input.indexOf("Second") + 6))
  await readable(lab, root, child, "Second")
  await child.hanging.cut()
  await child.call("patch", patch("*** Add File: one.md", "+1"))
  await child.finish()
  const { text } = await root.notice(child)
  expect(text).toMatch(inLine('"patch"', '"two.md"', CALL.cut))
  expect(text).not.toMatch(inLine('"patch"', "one.md"))
})

async function writingOnGemini() {
  const root = await lab.root()
  const child = await hungOn(root, "gemini")
  await child.hanging.text("Writing it.").toolInput("write", '{"path":"report.md","content":"Item 1.').received()
  return { root, child }
}

const LOST = inLine("Gemini", CALL.lost)

test.each([
  ["the stream is cut", (step) => step.cut()],
  ["the output limit is reached", (step) => step.end({ finish: "length" })],
])("on Gemini, when %s in a call, the result says that the call is lost", async (_, end) => {
  const { root, child } = await writingOnGemini()
  await end(child.hanging)
  await child.finish()
  expect(await root.notice(child)).toMatchObject({ state: "completed", text: expect.stringMatching(LOST) })
})

test("on Gemini, the result of a step that ends with a malformed call says that the call is lost", async () => {
  const { root, child } = await writingOnGemini()
  child.hanging.end({ finish: "malformed_call" })
  expect((await root.notice(child)).text).toMatch(inLine(CALL.malformed, CALL.lost))
})

test("on Gemini, the result of a child that the user stops in a call says that the call is lost", async () => {
  const { root, child } = await writingOnGemini()
  await child.interrupt()
  expect(await root.notice(child)).toMatchObject({ state: "cancelled", text: expect.stringMatching(LOST) })
})

test("a stall notice says that there is nothing of a call to save on Gemini, and only there", async () => {
  const root = await rootWith(lab, "impatient", stallAfter("1 second"))
  const notice = async (protocol) => {
    const child = await hungOn(root, protocol)
    child.hanging.toolInput("write", '{"path":"report.md","content":"Item 1.')
    return (await root.notice(child, { state: "stalled" })).text
  }
  expect(await notice("gemini")).toMatch(inLine("Gemini", CALL.unsavable))
  expect(await notice("responses")).not.toContain("Gemini")
})

test("on Gemini, a run that lost nothing gives its answer alone", async () => {
  const root = await lab.root()
  const child = await hungOn(root, "gemini")
  await child.call("write", { path: "whole.md", content: "Item 1." }, child.hanging)
  await child.finish("Written.")
  expect((await root.notice(child)).text).toMatch(/>\nWritten\.\n\n.*"whole\.md".*\n<\/subagent>$/)
})
