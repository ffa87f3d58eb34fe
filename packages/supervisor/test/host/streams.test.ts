import { Effect, Scope } from "effect"
import fc from "fast-check"
import { expect, test } from "vitest"
import { Hooks } from "#api/hooks"
import { StockStreams } from "#core/host/stock/streams"

/** For each protocol, the chunk that begins a call and one that adds to its input. */
const PROTOCOLS = {
  chat: {
    begin: (index, id) => ({ choices: [{ delta: { tool_calls: [{ index, id, function: { name: "write" } }] } }] }),
    add: (index, text) => ({ choices: [{ delta: { tool_calls: [{ index, function: { arguments: text } }] } }] }),
  },
  anthropic: {
    begin: (index, id) => ({ type: "content_block_start", index, content_block: { type: "tool_use", id, input: {} } }),
    add: (index, partial_json) => ({
      type: "content_block_delta",
      index,
      delta: { type: "input_json_delta", partial_json },
    }),
  },
  responses: {
    begin: (index, call_id) => ({
      type: "response.output_item.added",
      item: { type: "function_call", id: `fc_${index}`, call_id },
    }),
    add: (index, delta) => ({ type: "response.function_call_arguments.delta", item_id: `fc_${index}`, delta }),
  },
}
const protocols = Object.entries(PROTOCOLS)
const pieces = (chunk) => StockStreams.pieces(JSON.stringify(chunk))

test.each(protocols)("on %s, a piece of input has the place of its own call", (_, { begin, add }) => {
  const [[first], [second]] = [pieces(begin(0, "call_a")), pieces(begin(1, "call_b"))]
  expect([first.callID, second.callID, first.place === second.place]).toEqual(["call_a", "call_b", false])
  expect(pieces(add(1, '{"pa'))).toEqual([{ place: second.place, text: '{"pa' }])
})

test("one chunk can have pieces of several calls, each with its ID and its text", () => {
  const tool_calls = ["a", "b"].map((id, index) => ({ index, id, function: { arguments: `{"${id}` } }))
  expect(pieces({ choices: [{ delta: { tool_calls } }] })).toEqual([
    { place: 0, callID: "a", text: '{"a' },
    { place: 1, callID: "b", text: '{"b' },
  ])
})

test.each([
  "[DONE]",
  '{"choices":[{"delta":{"tool_calls":[{"ind',
  '"tool_calls"',
  '{"choices":[],"usage":{"tool_calls":1}}',
  '{"choices":[{"delta":{"content":"tool_calls","tool_calls":null}}]}',
  '{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}',
  '{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"partial_json"}}',
  '{"type":"response.output_text.delta","item_id":"msg_1","delta":"function_call"}',
])("%s gives no input", (data) => {
  expect(StockStreams.pieces(data).filter(({ text, callID }) => text || callID)).toEqual([])
})

/** Passes a response through the hooks in parts of `size` bytes. opencode announces the calls after `late` parts. */
async function read(body, size, late) {
  const [hooks, session] = [Hooks.make(), Hooks.make()]
  const inputs = { call_0: "", call_1: "" }
  hooks.tap("input", ({ callID, text }) => (inputs[callID] += text))
  const streams = StockStreams.make(hooks)
  const bytes = Buffer.from(body)
  const parts = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  )
  const event = {
    sessionID: "ses_child",
    kind: "primary",
    model: {},
    response: new Response(ReadableStream.from(parts)),
  }
  Effect.runSync(
    Scope.provide(
      streams.register({ session }, [], () => true),
      Scope.makeUnsafe(),
    ),
  )
  for (const name of ["model.request", "http.response"]) Effect.runSync(session.trigger(name, event))
  const announce = () => {
    for (const id of Object.keys(inputs))
      streams.see({ type: "session.tool.input.started", data: { sessionID: "ses_child", id } })
  }
  const passed = []
  for await (const part of event.response.body) if (passed.push(part) === Math.min(late, parts.length)) announce()
  return { inputs, passed: Buffer.concat(passed).toString() }
}

test("however a response is split and whenever its calls are announced, each input is read whole and the bytes pass", () => {
  const additions = fc.array(fc.tuple(fc.nat(1), fc.string({ unit: "grapheme" })))
  const count = (max) => fc.integer({ min: 1, max })
  return fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...protocols),
      additions,
      count(200),
      count(20),
      async ([, { begin, add }], added, size, late) => {
        const chunks = [begin(0, "call_0"), begin(1, "call_1"), ...added.map((each) => add(...each))]
        const body = chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")
        const whole = (call) => added.flatMap(([index, text]) => (index === call ? text : [])).join("")
        expect(await read(body, size, late)).toEqual({ inputs: { call_0: whole(0), call_1: whole(1) }, passed: body })
      },
    ),
    { seed: 1, numRuns: 40 },
  )
})
