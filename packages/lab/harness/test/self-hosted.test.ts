import { expect, test } from "vitest"
import { endpoints } from "#lab/protocols"
import { ENGINE_LOST } from "#lab/protocols/litellm"
import { CONTEXT_TOKENS } from "#lab/protocols/llama"
import { sharedLab } from "#lab/vitest"

// Each expectation here is what llama-server or LiteLLM answered to the same request.
const lab = await sharedLab({ serve: false })
lab.model.respond("hold")

const PATHS = { llama: "/chat/completions", litellmMessages: "/messages", litellmResponses: "/responses" }
const ask = { role: "user", content: "Write." }
const said = { role: "assistant", content: "Sure" }
const HALF = '{"path": "sea.txt", "content": "The sea'
const ID = /^[a-zA-Z0-9]{32}$/

const post = (endpoint, messages) =>
  fetch(lab.modelURL + endpoints[endpoint].provider.base + PATHS[endpoint], {
    method: "POST",
    body: JSON.stringify({
      [endpoint === "litellmResponses" ? "input" : "messages"]: messages,
      tools: [{ name: "write" }],
    }),
  })

/** The frames of an answer that `end` ends after half a call, and the events in them. */
async function cut(endpoint, end, messages = [ask]) {
  const response = post(endpoint, messages)
  end((await lab.model.take()).toolInput("write", HALF))
  const frames = (await (await response).text()).trim().split("\n\n")
  const events = frames.flatMap((frame) => /^data: (\{.*)/m.exec(frame)?.[1] ?? []).map((text) => JSON.parse(text))
  return { frames, events: events.filter((event) => event.type !== "ping") }
}

const atLimit = (step) => step.ping().end({ finish: "length" })

test("llama.cpp begins with the role, sends no keep-alive, and gives the usage apart", async () => {
  const { frames, events } = await cut("llama", atLimit)
  expect(events).toMatchObject([
    { choices: [{ delta: { role: "assistant", content: null } }] },
    { choices: [{ delta: { tool_calls: [{ id: expect.stringMatching(ID), function: { arguments: HALF } }] } }] },
    { choices: [{ finish_reason: "length" }] },
    { choices: [], usage: { prompt_tokens: 100 } },
  ])
  expect(frames.slice(events.length)).toEqual(["data: [DONE]"])
})

test("LiteLLM's Messages stream a call unasked, and close it at the token limit", async () => {
  expect((await cut("litellmMessages", atLimit)).events).toMatchObject([
    { type: "message_start" },
    { type: "content_block_start", content_block: { id: expect.stringMatching(ID) } },
    { delta: { partial_json: HALF } },
    { type: "content_block_stop" },
    { delta: { stop_reason: "max_tokens" } },
    { type: "message_stop" },
  ])
})

test("LiteLLM's Responses name no event, and call a cut call completed", async () => {
  const { frames, events } = await cut("litellmResponses", atLimit)
  expect(events.slice(2)).toMatchObject([
    { type: "response.output_item.added", item: { call_id: expect.stringMatching(ID) } },
    { delta: HALF },
    { type: "response.function_call_arguments.done", arguments: HALF },
    { type: "response.output_item.done", item: { status: "completed", arguments: HALF } },
    { type: "response.incomplete" },
  ])
  expect(frames.filter((frame) => !frame.startsWith("data: {"))).toEqual(["data: [DONE]"])
})

test.each([
  ["litellmMessages", { type: "error", error: { type: "api_error" } }],
  ["litellmResponses", { type: "response.failed", response: { error: { code: "server_error" } } }],
])("%s leaves the call open when it loses its engine", async (endpoint, failure) => {
  const { events } = await cut(endpoint, (step) => step.endWithError(500, ENGINE_LOST))
  expect(events.at(-1)).toMatchObject(failure)
  expect(events.at(-2).type).toMatch(/delta$/)
})

test.each(Object.keys(PATHS))("%s keeps a silent stream alive only on Messages", async (endpoint) => {
  const { frames } = await cut(endpoint, (step) => step.ping().endWithError(500))
  const afterInput = frames.slice(frames.findIndex((frame) => frame.includes("The sea")))
  expect(afterInput.some((frame) => /ping|keep-?alive/.test(frame))).toBe(endpoint === "litellmMessages")
})

test.each(Object.keys(PATHS))("%s takes one assistant message in last place", async (endpoint) => {
  expect((await cut(endpoint, atLimit, [ask, said])).events).not.toEqual([])
})

const chatCall = (text) => ({ ...said, tool_calls: [{ id: "a", function: { name: "write", arguments: text } }] })
const long = { role: "user", content: "word ".repeat(CONTEXT_TOKENS) }

test.each([
  ...Object.keys(PATHS).flatMap((endpoint) => [
    [endpoint, "two assistant messages in last place", [ask, said, said], 400, "2 or more assistant messages"],
    [endpoint, "a full context", [long], 400, "exceeds the available context size"],
  ]),
  ["llama", "an assistant message with nothing in it", [ask, { role: "assistant" }, ask], 400, "must contain"],
  ["llama", "a call with empty arguments", [ask, chatCall(""), ask], 500, "Failed to parse"],
  ["llama", "a call with half its arguments", [ask, chatCall(HALF), ask], 500, "Failed to parse"],
  ["litellmResponses", "a call with empty arguments", [ask, { type: "function_call", arguments: "" }], 500, "Failed"],
])("%s refuses %s", async (endpoint, _, messages, status, words) => {
  const response = await post(endpoint, messages)
  await lab.model.rejected()
  expect([response.status, (await response.json()).error.message]).toEqual([status, expect.stringContaining(words)])
})
