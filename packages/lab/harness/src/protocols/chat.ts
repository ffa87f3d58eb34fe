import { randomUUID } from "node:crypto"
import type { Json } from "../wire"
import { data } from "./parts"
import type { Answer, Protocol, Wire } from "./protocol"

const error = (_status: number, message: string) => ({ error: { message } })

/** OpenAI-compatible chat. The servers that speak it differ in what they refuse, so this one refuses nothing. */
export const chat: Protocol = {
  provider: { id: "lab", package: "@opencode/ai/providers/openai-compatible", model: "m", base: "/v1" },
  path: /^\/chat\/completions$/,
  messages: (body) => body.messages,
  tools: (body) => (body.tools ?? []).map((tool: Json) => tool.function.name),
  refusals: () => [],
  error,
  answer: (_request, wire) => answer(wire),
}

function answer(wire: Wire): Answer {
  const calls: string[] = []
  const send = (chunk: object) => wire.write(data({ id: "lab", object: "chat.completion.chunk", ...chunk }))
  const delta = (delta: object) => send({ choices: [{ index: 0, delta }] })
  return {
    text: (content) => delta({ content }),
    reasoning: (piece) => delta({ reasoning_content: piece }),
    call(name, piece) {
      const id = `call_${randomUUID().slice(0, 13)}`
      const index = calls.push(id) - 1
      delta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: piece } }] })
      wire.announce(id)
      return id
    },
    input: (piece) => delta({ tool_calls: [{ index: calls.length - 1, function: { arguments: piece } }] }),
    endPart() {},
    ping: () => wire.write(": keep-alive\n\n"),
    error: (status, message) => wire.write(data({ error: { message, code: status } })),
    end({ finish, tokens: { input, output } }) {
      send({
        choices: [{ index: 0, delta: {}, finish_reason: finish }],
        usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
      })
      wire.write("data: [DONE]\n\n")
    },
  }
}
