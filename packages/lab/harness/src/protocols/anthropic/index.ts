import type { Json } from "../../wire"
import type { ChatMessage, Protocol } from "../protocol"
import { AnthropicAnswer, errorBody } from "./answer"
import { blocks, gatewayRefusals, refusals } from "./rules"

const provider = { package: "@opencode/ai/providers/anthropic", model: "claude-sonnet-4-6" }

/** Anthropic's Messages API. */
export const anthropic: Protocol = {
  provider: { ...provider, id: "lab-anthropic", base: "/anthropic/v1" },
  path: /^\/messages$/,
  // Far more often than the real one, so that pings fall within a test's short stall time-out.
  pingEveryMs: 250,
  messages: (body) => [{ role: "system", content: blocks(body.system ?? []) }, ...body.messages.flatMap(asChat)],
  tools: (body) => (body.tools ?? []).map((tool: Json) => tool.name),
  refusals,
  error: errorBody,
  answer: (request, wire) => new AnthropicAnswer(request, wire),
}

/** A compatible server that does not know of streamed tool input, and refuses what it does not know. */
export const gateway: Protocol = {
  ...anthropic,
  provider: { ...provider, id: "lab-gateway", base: "/gateway/v1" },
  refusals: gatewayRefusals,
}

function asChat(message: Json): ChatMessage[] {
  const of = (type: string) => blocks(message.content).filter((block) => block.type === type)
  const content = of("text")
  if (message.role === "assistant") {
    const calls = of("tool_use").map(({ id, name, input }) => ({
      id,
      function: { name, arguments: JSON.stringify(input) },
    }))
    return [{ role: "assistant", content, tool_calls: calls }]
  }
  const results = of("tool_result").map((result): ChatMessage => ({
    role: "tool",
    tool_call_id: result.tool_use_id,
    content: result.content ?? "",
  }))
  return content.length > 0 ? [...results, { role: "user", content }] : results
}
