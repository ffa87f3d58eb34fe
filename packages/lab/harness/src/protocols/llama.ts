import type { Json } from "../wire"
import { chat } from "./chat"
import { data } from "./parts"
import type { ChatMessage, Protocol, Refusal } from "./protocol"
import { rewritten } from "./rewritten"

// This mock rests on what llama-server (build 9222) answered on loopback. See docs/contributing/live.md. The model there
// does not reason and makes one call at a time, so in those things this is the chat mock.

/** The size of the context. A token counts as four characters. */
export const CONTEXT_TOKENS = 32_768

/** The engine's IDs are 32 letters and digits, with no prefix. */
export const engineID = (id: string) => id.replace(/^[a-z]+_|-/g, "").padEnd(32, "Z")

export const isFull = (message: string) => message.includes("exceeds the available context size")

/** llama.cpp's server, on the chat protocol. */
export const llama: Protocol = {
  ...chat,
  provider: { ...chat.provider, id: "lab-llama", model: "smollm2", base: "/llama/v1" },
  refusals: ({ body }) => [...engineRefusals(body.messages), ...patternRefusals(body.tools)],
  error(code, message) {
    const type = isFull(message) ? "exceed_context_size_error" : code < 500 ? "invalid_request_error" : "server_error"
    return { error: { code, message, type } }
  },
  answer(request, wire) {
    const state = { begun: false }
    const begin = (chunk: Json) => {
      const first = !state.begun && chunk.choices
      state.begun = true
      return first ? [{ ...chunk, usage: undefined, choices: [{ index: 0, delta: ROLE }] }] : []
    }
    const frames = (chunk: Json) => [...begin(chunk), ...usageApart(chunk)].map(data).join("")
    // It sends no keep-alives.
    return { ...rewritten(chat, request, wire, { id: engineID, frames }), ping() {} }
  },
}

const ROLE = { role: "assistant", content: null }

const usageApart = ({ usage, ...chunk }: Json) => (usage ? [chunk, { ...chunk, choices: [], usage }] : [chunk])

/** One assistant message in last place is taken, and the model continues it. */
export function* engineRefusals(messages: ChatMessage[]): Iterable<Refusal> {
  const said = messages.filter((message) => message.role === "assistant")
  if (said.some((message) => !("content" in message || "tool_calls" in message)))
    yield { status: 400, message: "Assistant message must contain either 'content' or 'tool_calls'!" }
  if (messages.length > 1 && messages.slice(-2).every((message) => message.role === "assistant"))
    yield { status: 400, message: "Cannot have 2 or more assistant messages at the end of the list." }
  if (said.some((message) => message.tool_calls?.some((call) => !isJson(call.function.arguments))))
    yield { status: 500, message: "Failed to parse tool call arguments as JSON: [json.exception.parse_error.101]" }
  const tokens = Math.ceil(JSON.stringify(messages).length / 4)
  if (tokens > CONTEXT_TOKENS)
    yield {
      status: 400,
      message: `request (${tokens} tokens) exceeds the available context size (${CONTEXT_TOKENS} tokens), try increasing it`,
    }
}

function* patternRefusals(tools: Json): Iterable<Refusal> {
  const patterns = JSON.stringify(tools ?? []).matchAll(/"pattern":"((?:\\.|[^"\\])*)"/g)
  if ([...patterns].some(([, pattern = ""]) => !/^\^.*\$$/.test(pattern)))
    yield { status: 400, message: "Pattern must start with '^' and end with '$'" }
}

function isJson(text: string) {
  try {
    JSON.parse(text)
    return true
  } catch {
    return false
  }
}
