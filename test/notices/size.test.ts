import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { rules, stallAfter } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { hung, rootWith } from "../sessions"

const lab = await sharedLab({ config: rules("allow", "subagent_cancel", "subagent_remove") })

// What opencode lets a tool result have, and a little for the tag around it and the line that names the file.
const BYTES = 51_200 + 1_000
const huge = (piece = "finding ") => `First. ${piece.repeat(190_000 / piece.length)} Last.`
const savedFile = (text) => /full output saved to (.+?\.txt)\]/.exec(text)?.[1]

test.each([
  ["one line", huge()],
  ["short lines", huge("a\n")],
  ["emoji", huge("😀")],
])("a huge answer of %s is cut, and the parent can read all of it from a file", async (_, answer) => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  await child.finish(answer)
  const { text } = await root.notice(child)
  expect(Buffer.byteLength(text)).toBeLessThan(BYTES)
  expect(text.split("\n").length).toBeLessThanOrEqual(2_000)
  expect(text).toMatch(/First\.[^]*Last\.\n<\/subagent>$/)
  expect(text).not.toContain("\uFFFD")
  expect(readFileSync(savedFile(text), "utf8")).toBe(answer)
  expect(await root.call("read", { path: savedFile(text), limit: 1 })).toMatchObject({ error: false })
})

test("an answer that fits a tool result arrives whole", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  await child.finish("x".repeat(51_200))
  expect((await root.notice(child)).text).toContain("x".repeat(51_200))
})

test("the user's `tool_output` sizes a result too", async () => {
  const root = await rootWith(lab, "small", { tool_output: { max_bytes: 4_000 } })
  const child = await root.spawn({ background: true })
  await child.finish("x".repeat(10_000))
  const { text } = await root.notice(child)
  expect(text.length).toBeLessThan(4_500)
  expect(readFileSync(savedFile(text), "utf8")).toBe("x".repeat(10_000))
})

test.each([true, false])("a failure after a huge answer is cut, with background %s", async (background) => {
  const root = await lab.root()
  const child = await hung(root, { background })
  child.hanging.text(huge()).end({ finish: "length" })
  ;(await child.step()).fail(401, { message: huge("<html>") })
  const { text } = await (background ? root.notice(child) : child.result)
  expect(Buffer.byteLength(text)).toBeLessThan(BYTES)
  expect(text).toContain("session_messages")
  expect(readFileSync(savedFile(text), "utf8")).toContain(huge())
})

test("a huge description, error or tool name makes no alert, result or reading large", async () => {
  const root = await rootWith(lab, "alerting", {
    experimental: { ...stallAfter("1 second").experimental, subagent_supervision: { rescue: false } },
  })
  const child = await hung(root, { description: huge() })
  child.hanging.toolInput(huge("t"), JSON.stringify({ path: huge() }).slice(0, -1))
  const stalled = await root.notice(child, { state: "stalled" })
  child.hanging.endWithError(401, huge())
  const failed = await root.notice(child, { state: "error" })
  expect(stalled.text.length + failed.text.length).toBeLessThan(6_000)

  const sessionID = child.id
  for (const tool of ["session_status", "session_timeline", "session_messages", "subagent_cancel", "subagent_remove"])
    expect([tool, Buffer.byteLength((await root.call(tool, { sessionID })).text) < BYTES]).toEqual([tool, true])
})
