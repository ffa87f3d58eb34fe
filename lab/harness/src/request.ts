import type { IncomingHttpHeaders } from "node:http"
import type { Json } from "./wire"

export interface ChatMessage {
  role: "system" | "user" | "assistant" | "tool"
  content: string | { text?: string }[] | null
  tool_call_id?: string
  tool_calls?: { id: string; function: { name: string; arguments: string } }[]
}

const textOf = (message: ChatMessage) =>
  Array.isArray(message.content) ? message.content.map((part) => part.text ?? "").join("\n") : (message.content ?? "")

/** One request of opencode to the model: all that a real model would know. */
export class ModelRequest {
  readonly sessionID: string
  readonly parentID?: string
  readonly bytes: number
  readonly body: { messages: ChatMessage[]; tools?: { function: { name: string } & Json }[] } & Record<string, Json>

  constructor(headers: IncomingHttpHeaders, raw: Buffer) {
    this.sessionID = String(headers["x-opencode-session-id"])
    this.parentID = headers["x-opencode-parent-session-id"]?.toString()
    this.bytes = raw.length
    this.body = JSON.parse(raw.toString())
  }

  get messages() {
    return this.body.messages
  }

  /** The names of the tools on offer. */
  get tools() {
    return (this.body.tools ?? []).map((tool) => tool.function.name)
  }

  /** The conversation without the system prompt, tool inputs included. */
  get text() {
    return this.messages
      .filter((message) => message.role !== "system")
      .flatMap((message) => [textOf(message), ...(message.tool_calls ?? []).map((call) => call.function.arguments)])
      .join("\n")
  }

  /** What has arrived since the model last spoke: prompts, notices and tool results. */
  get news() {
    const spoke = this.messages.findLastIndex((message) => message.role === "assistant" || message.role === "system")
    return this.messages
      .slice(spoke + 1)
      .map(textOf)
      .join("\n")
  }

  get kind() {
    const [first, last] = [this.messages[0], this.messages.at(-1)]
    if (!this.body.tools?.length && first?.role === "system" && /\btitle\b/i.test(textOf(first))) return "title"
    if (last?.role === "user" && textOf(last).includes("<template>\n## Objective")) return "compaction"
    return "step"
  }

  /** The result of a tool call, as the model is shown it. */
  result(callID: string) {
    const message = this.messages.find((message) => message.tool_call_id === callID)
    return message && textOf(message)
  }
}
