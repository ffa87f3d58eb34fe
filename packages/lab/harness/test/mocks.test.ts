import fc from "fast-check"
import { describe, expect, test } from "vitest"
import { CallInput } from "#lab/protocols/parts"
import { sharedLab } from "#lab/vitest"
import { clients } from "./clients"

const lab = await sharedLab({ serve: false })
lab.model.respond("hold")
const sdk = clients(lab)

/** Plays `script` as the answer to a request that is on its way, and gives what the SDK made of it. */
async function answered(pending, script) {
  const settled = Promise.allSettled([pending])
  script(await lab.model.take())
  await settled
  return pending
}

const whole = (step) =>
  step
    .reasoning("Two ")
    .reasoning("files.")
    .ping()
    .text("Read")
    .text("ing.")
    .toolInput("read", '{"path":"a')
    .moreInput('.txt"}')
    .call("read", { path: "b.txt" })
    .end({ tokens: { input: 7, output: 3 } })

const done = (step) => step.text("Done.").end()
const halfWrite = (step) => step.toolInput("write", '{"path":"a.txt",').moreInput('"content":"one, \\"two\\"}')

async function expectRefusal(pending, message, status = 400) {
  await expect(pending).rejects.toMatchObject({ status, message: expect.stringContaining(message) })
  expect((await lab.model.rejected()).message).toContain(message)
}

describe("Anthropic", async () => {
  const ask = { role: "user", content: "Read both." }
  const first = await answered(sdk.anthropic([ask]).finalMessage(), whole)
  const [thinking, text, call] = first.content
  const said = (...content) => ({ role: "assistant", content })
  const told = (...content) => ({ role: "user", content })
  const result = ({ id }) => ({ type: "tool_result", tool_use_id: id, content: "Text" })
  const tools = (more = {}) => ({ tools: [{ name: "write", input_schema: { type: "object" }, ...more }] })
  const beta = { "anthropic-beta": "fine-grained-tool-streaming-2025-05-14" }

  test("the SDK reads an answer, and may send it back", async () => {
    expect(first).toMatchObject({
      stop_reason: "tool_use",
      usage: { input_tokens: 7, output_tokens: 3 },
      content: [
        { type: "thinking", thinking: "Two files." },
        { type: "text", text: "Reading." },
        { type: "tool_use", name: "read", input: { path: "a.txt" } },
        { type: "tool_use", name: "read", input: { path: "b.txt" } },
      ],
    })
    const history = [ask, said(...first.content), told(...first.content.slice(2).map(result))]
    expect((await answered(sdk.anthropic(history).finalMessage(), done)).stop_reason).toBe("end_turn")
  })

  const ALL = '{"path":"a.txt","content":"one, \\"two\\"}'
  test.each([
    ["held back by default", tools(), {}, '{"path":"a.txt"'],
    ["streamed for a tool that asks", tools({ eager_input_streaming: true }), {}, ALL],
    ["streamed under the beta header", tools(), beta, ALL],
    [
      "held back for a tool that opts out of the beta",
      tools({ eager_input_streaming: false }),
      beta,
      '{"path":"a.txt"',
    ],
  ])("an unfinished argument is %s", async (_, more, headers, expected) => {
    const pieces = []
    const stream = sdk.anthropic([ask], more, headers).on("inputJson", (piece) => pieces.push(piece))
    const message = await answered(stream.finalMessage(), (step) => halfWrite(step).end({ finish: "length" }))
    expect([pieces.join(""), message.stop_reason]).toEqual([expected, "max_tokens"])
  })

  test("a hung stream goes on being pinged", async () => {
    const body = JSON.stringify({ model: "m", max_tokens: 1, stream: true, messages: [ask] })
    const headers = { "x-api-key": "none", "anthropic-version": "2023-06-01" }
    const pending = fetch(`${lab.modelURL}/anthropic/v1/messages`, { method: "POST", headers, body })
    const response = await answered(pending, (step) => step.text("Half"))
    let seen = ""
    for await (const piece of response.body.pipeThrough(new TextDecoderStream()))
      if ((seen += piece).split("event: ping").length > 3) break
    expect(seen).toMatch(/Half[^]*event: ping/)
  })

  test("errors have Anthropic's types, before and in a stream", async () => {
    const type = (type) => ({ error: { type: "error", error: { type } } })
    const fails = (script) => expect(answered(sdk.anthropic([ask]).finalMessage(), script)).rejects
    await fails((step) => step.fail(429)).toMatchObject({ status: 429, ...type("rate_limit_error") })
    await fails((step) => step.text("Half").endWithError(529)).toMatchObject(type("overloaded_error"))
  })

  test.each([
    ["signature: Field required", [ask, said({ ...thinking, signature: undefined }, text), ask]],
    ["Invalid `signature`", [ask, said({ ...thinking, signature: "" }, text), ask]],
    ["Invalid `signature`", [ask, said({ ...thinking, thinking: "Two" }, text), ask]],
    ["cannot be `thinking`", [ask, said(thinking), ask]],
    ["non-empty content", [ask, said(), ask]],
    ["non-whitespace text", [ask, said({ type: "text", text: " " }), ask]],
    ["without `tool_result`", [ask, said(call), ask]],
    ["without `tool_result`", [ask, said(call), told(text, result(call))]],
    ["unexpected `tool_use_id`", [ask, said(text), told(result(call))]],
    ["a single result", [ask, said(call), told(result(call), result(call))]],
    ["must be unique", [ask, said(call), told(result(call)), said(call), told(result(call))]],
    ["valid dictionary", [ask, said({ ...call, input: '{"path' }), told(result(call))]],
    ["should match pattern", [ask, said({ ...call, id: "a|b" }), told(result({ id: "a|b" }))]],
    ["maximum of 4", [told(...Array(5).fill({ ...text, cache_control: { type: "ephemeral" } }))]],
    ["prefill", [ask, said(text)]],
  ])("refuses: %s", (message, history) => expectRefusal(sdk.anthropic(history).finalMessage(), message))

  test("the gateway refuses both ways to ask for streamed input, and takes a plain request", async () => {
    await expectRefusal(sdk.gateway([ask], tools({ eager_input_streaming: true })).finalMessage(), "Extra inputs")
    await expectRefusal(sdk.gateway([ask], tools(), beta).finalMessage(), "anthropic-beta")
    expect((await answered(sdk.gateway([ask], tools()).finalMessage(), done)).stop_reason).toBe("end_turn")
  })

  test("a refusal that no test expects is an error of the lab", async () => {
    await expect(sdk.anthropic([ask], { unheard_of: 1 }).finalMessage()).rejects.toThrow()
    expect(() => lab.model.assertAccepted()).toThrow(/rejected a request:\n.*unheard_of: Extra inputs/)
  })
})

describe("OpenAI Responses", async () => {
  const ask = { role: "user", content: "Read both." }
  const first = await answered(sdk.responses([ask]).finalResponse(), whole)
  const [reasoning, text, call] = first.output
  const result = ({ call_id }) => ({ type: "function_call_output", call_id, output: "Text" })

  test("the SDK reads an answer, and may send it back", async () => {
    expect(first).toMatchObject({
      status: "completed",
      usage: { input_tokens: 7, output_tokens: 3 },
      output: [
        { type: "reasoning", summary: [{ text: "Two files." }], encrypted_content: expect.any(String) },
        { type: "message", content: [{ text: "Reading." }] },
        { type: "function_call", name: "read", arguments: '{"path":"a.txt"}' },
        { type: "function_call", name: "read", arguments: '{"path":"b.txt"}' },
      ],
    })
    const history = [ask, ...first.output, ...first.output.slice(2).map(result)]
    expect((await answered(sdk.responses(history).finalResponse(), done)).status).toBe("completed")
  })

  test("arguments stream as they are written", async () => {
    const snapshots = []
    const stream = sdk.responses([ask])
    stream.on("response.function_call_arguments.delta", (event) => snapshots.push(event.snapshot))
    const response = await answered(stream.finalResponse(), (step) => halfWrite(step).end({ finish: "length" }))
    expect(snapshots).toEqual(['{"path":"a.txt",', '{"path":"a.txt","content":"one, \\"two\\"}'])
    expect(response).toMatchObject({ status: "incomplete", incomplete_details: { reason: "max_output_tokens" } })
  })

  test("errors have OpenAI's codes, before and in a stream", async () => {
    const play = (script) => answered(sdk.responses([ask]).finalResponse(), script)
    await expect(play((step) => step.fail(429))).rejects.toMatchObject({ status: 429, code: "rate_limit_exceeded" })
    expect(await play((step) => step.endWithError(500))).toMatchObject({ error: { code: "server_error" } })
  })

  test.each([
    ["required following item", [ask, reasoning, ask], 400],
    ["could not be verified", [ask, { ...reasoning, encrypted_content: "forged" }, text, ask], 400],
    ["not persisted", [ask, { ...reasoning, encrypted_content: null }, text, ask], 404],
    ["No tool output found", [ask, call, ask], 400],
    ["No tool call found", [ask, result(call)], 400],
    ["Duplicate item", [ask, text, ask, text, ask], 400],
    ["begins with 'fc'", [ask, { ...call, id: "toolu_1" }, result(call)], 400],
  ])("refuses: %s", (message, input, status) => expectRefusal(sdk.responses(input).finalResponse(), message, status))
})

describe("Gemini", async () => {
  const ask = { role: "user", parts: [{ text: "Read both." }] }
  const first = await answered(sdk.gemini([ask]), whole)
  const [signed, unsigned] = first.parts.filter((part) => part.functionCall)
  const said = (...parts) => ({ role: "model", parts })
  const results = (...calls) => ({
    role: "user",
    parts: calls.map(({ functionCall: { id, name } }) => ({ functionResponse: { id, name, response: { ok: true } } })),
  })

  test("the SDK reads an answer, in which only the first call is signed, and may send it back", async () => {
    expect(first.parts).toEqual([
      { text: "Two ", thought: true },
      { text: "files.", thought: true },
      { text: "Read" },
      { text: "ing." },
      { functionCall: expect.objectContaining({ args: { path: "a.txt" } }), thoughtSignature: expect.any(String) },
      { functionCall: expect.objectContaining({ args: { path: "b.txt" } }) },
      { text: "" },
    ])
    const history = [ask, said(...first.parts), results(signed, unsigned)]
    expect((await answered(sdk.gemini(history), done)).finishReason).toBe("STOP")
  })

  test.each([
    ["in an earlier turn", [ask, said(unsigned), results(unsigned), ask]],
    [
      "with the placeholder",
      [ask, said({ ...unsigned, thoughtSignature: "skip_thought_signature_validator" }), results(unsigned)],
    ],
  ])("a call needs no signature %s", async (_, history) => {
    expect((await answered(sdk.gemini(history), done)).finishReason).toBe("STOP")
  })

  test.each([
    [undefined, "MALFORMED_FUNCTION_CALL"],
    ["length", "MAX_TOKENS"],
  ])("nothing of an unfinished call is sent (%s)", async (finish, finishReason) => {
    const answer = await answered(sdk.gemini([ask]), (step) => halfWrite(step).end({ finish }))
    expect(answer).toEqual({ parts: [{ text: "" }], finishReason })
  })

  test("a call that is not JSON is malformed", async () => {
    const answer = await answered(sdk.gemini([ask]), (step) => step.toolInput("write", "{path: a}").end())
    expect(answer.finishReason).toBe("MALFORMED_FUNCTION_CALL")
  })

  test("an error has Google's status", async () => {
    const error = { status: 429, message: expect.stringContaining("RESOURCE_EXHAUSTED") }
    await expect(answered(sdk.gemini([ask]), (step) => step.fail(429))).rejects.toMatchObject(error)
  })

  test.each([
    ["missing a thought_signature", [ask, said(unsigned), results(unsigned)]],
    ["Corrupted thought signature", [ask, said({ ...signed, thoughtSignature: "forged" }), results(signed)]],
    ["number of function response parts", [ask, said(signed, unsigned), results(signed)]],
    ["function response turn comes", [ask, said({ text: "Hm." }), results(signed)]],
    ["function call turn comes", [said(signed), results(signed)]],
    ["must not be empty", [ask, said(), ask]],
    ["one initialized field", [ask, said({ thought: true }), ask]],
    ["ending with a model turn", [ask, said({ text: "Hm." })]],
  ])("refuses: %s", (message, history) => expectRefusal(sdk.gemini(history), message))
})

test("wherever an input is cut, what counts as settled is a run of its first arguments, each whole", () => {
  const property = fc.property(fc.dictionary(fc.string(), fc.jsonValue()), fc.nat(), (value, at) => {
    const json = JSON.stringify(value)
    const input = new CallInput()
    const cut = at % json.length
    input.add(json.slice(0, cut))
    expect(input.complete).toBe(false)
    const settled = Object.entries(JSON.parse(`${json.slice(0, input.settled) || "{"}}`))
    expect(settled).toEqual(Object.entries(JSON.parse(json)).slice(0, settled.length))
    input.add(json.slice(cut))
    expect(input).toMatchObject({ complete: true, settled: json.length })
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
})
