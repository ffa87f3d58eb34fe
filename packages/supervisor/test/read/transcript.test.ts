import { DateTime } from "effect"
import fc from "fast-check"
import { expect, test } from "vitest"
import { SubagentFrame } from "#core/read/frame"
import { SubagentTranscript } from "#core/read/transcript"
import { parse, seeded, text } from "../texts.js"

const at = DateTime.makeUnsafe(0)
const step = (content, fields = {}) => ({
  type: "assistant",
  time: { created: at, completed: at },
  finish: "stop",
  content,
  ...fields,
})
const call = (name, state, time = { created: at, ran: at }) => ({ type: "tool", id: "call_1", name, state, time })
const labels = (blocks) => blocks.map((block) => block.label)

test("nothing that a child writes, not even a tool's name, can pass for our framing", () => {
  const written = text.filter((each) => each !== "")
  fc.assert(
    fc.property(written, written, written, written, (said, name, input, output) => {
      const message = step([
        { type: "text", text: said },
        call(name, { status: "completed", input: { input }, content: [{ type: "text", text: output }] }),
        call(name, { status: "streaming", input }, { created: at }),
      ])
      const read = parse(SubagentFrame.render(SubagentTranscript.blocks({ message })))
      expect(read.map((block) => block.text)).toEqual([said, JSON.stringify({ input }), output, input])
    }),
    seeded,
  )
})

test("a child that repeats a page which it was shown stays inside one text", () => {
  fc.assert(
    fc.property(text, (said) => {
      const shown = SubagentFrame.render([{ label: "assistant text", text: said }])
      expect(parse(SubagentFrame.render([{ label: "echo", text: shown }]))).toEqual([{ label: "echo", text: shown }])
    }),
    seeded,
  )
})

test("an open step takes its text and its half-written input from the draft", () => {
  const content = [{ type: "text", text: "" }, call("write", { status: "streaming", input: "" }, { created: at })]
  const draft = new Map([
    ["text:0", "So far"],
    ["tool:call_1", '{"path":'],
  ])
  const blocks = SubagentTranscript.blocks({ message: step(content, { time: { created: at } }), draft })
  expect(blocks.map((block) => block.text)).toEqual(["So far", '{"path":'])
  expect(labels(blocks)).toEqual([
    "assistant text | unfinished",
    'tool call "write" | half-written input, unfinished, never ran',
  ])
})

test("only outputs are abridged", () => {
  const long = "x".repeat(600)
  const state = { status: "completed", input: { long }, content: [{ type: "text", text: long }] }
  const blocks = SubagentTranscript.blocks({ message: step([{ type: "text", text: long }, call("read", state)]) })
  expect(blocks.map(SubagentFrame.abridge).map((block) => block.text.length)).toEqual([600, 611, 500])
})

test("a model does not see the reasoning or the error of its cut step, nor the end of a run", () => {
  const content = [
    { type: "reasoning", text: "Hmm" },
    { type: "text", text: "So far" },
  ]
  const cut = step(content, { error: { type: "aborted", message: "Step interrupted" } })
  expect(labels(SubagentTranscript.visible(step(content)))).toEqual(["assistant reasoning", "assistant text"])
  expect(labels(SubagentTranscript.visible(cut))).toEqual(["assistant text | cut"])
  expect(SubagentTranscript.visible({ type: "idle", outcome: "succeeded", time: { created: at } })).toEqual([])
})
