import type { Json } from "../../wire"
import type { ChatMessage, Protocol } from "../protocol"
import { errorOf, ResponsesAnswer } from "./answer"
import { items, refusals } from "./rules"

/** OpenAI's Responses API, as it answers a client that keeps the conversation itself. */
export const responses: Protocol = {
  // opencode gives a model of this name `patch` in place of `write` and `edit`.
  provider: {
    id: "lab-openai",
    package: "@opencode/ai/providers/openai/responses",
    model: "gpt-5.2",
    base: "/openai/v1",
  },
  path: /^\/responses$/,
  messages: (body) => [{ role: "system", content: body.instructions ?? "" }, ...items(body).flatMap(asChat)],
  tools: (body) => (body.tools ?? []).map((tool: Json) => tool.name),
  refusals,
  error: (status, message) => ({ error: errorOf(status, message) }),
  answer: (request, wire) => new ResponsesAnswer(request, wire),
}

function asChat(item: Json): ChatMessage[] {
  if (item.type === "function_call") {
    const call = { id: item.call_id, function: { name: item.name, arguments: item.arguments } }
    return [{ role: "assistant", content: null, tool_calls: [call] }]
  }
  if (item.type === "function_call_output") return [{ role: "tool", tool_call_id: item.call_id, content: item.output }]
  if (item.type === "reasoning") return [{ role: "assistant", content: null }]
  return item.role ? [{ role: item.role === "assistant" ? "assistant" : "user", content: item.content }] : []
}
