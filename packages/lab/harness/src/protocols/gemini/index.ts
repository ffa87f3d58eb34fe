import type { Content, Tool } from "@google/genai"
import type { ChatMessage, Protocol } from "../protocol"
import { errorBody, GeminiAnswer, MODEL } from "./answer"
import { refusals } from "./rules"

/** The Gemini API's `streamGenerateContent`, as a Gemini 3 model answers it. */
export const gemini: Protocol = {
  provider: { id: "lab-google", package: "@opencode/ai/providers/google", model: MODEL, base: "/google/v1beta" },
  path: /^\/models\/[^/]+:streamGenerateContent$/,
  messages: (body) => [
    { role: "system", content: body.systemInstruction?.parts ?? "" },
    ...body.contents.flatMap(asChat),
  ],
  tools: (body) =>
    ((body.tools ?? []) as Tool[]).flatMap((tool) => tool.functionDeclarations ?? []).map((tool) => tool.name ?? ""),
  refusals,
  error: errorBody,
  answer: (_request, wire) => new GeminiAnswer(wire),
}

function asChat({ role, parts = [] }: Content): ChatMessage[] {
  const content = parts.filter((part) => part.text && !part.thought)
  if (role === "model") {
    const calls = parts
      .flatMap((part) => part.functionCall ?? [])
      .map(({ id = "", name = "", args }) => ({ id, function: { name, arguments: JSON.stringify(args) } }))
    return [{ role: "assistant", content, tool_calls: calls }]
  }
  const results = parts
    .flatMap((part) => part.functionResponse ?? [])
    .map(({ id, response }): ChatMessage => {
      const text = typeof response?.content === "string" ? response.content : JSON.stringify(response)
      return { role: "tool", tool_call_id: id, content: text }
    })
  return content.length > 0 ? [...results, { role: "user", content }] : results
}
