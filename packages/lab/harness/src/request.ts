import type { IncomingHttpHeaders } from "node:http"
import { endpoints, type Endpoint } from "./protocols"
import type { ChatMessage } from "./protocols/protocol"
import type { Json } from "./wire"

const textOf = (message: ChatMessage) =>
  Array.isArray(message.content) ? message.content.map((part) => part.text ?? "").join("\n") : (message.content ?? "")

/** One request of opencode to the model: all that a real model would know. */
export class ModelRequest {
  readonly sessionID: string
  readonly parentID?: string
  readonly bytes: number
  /** As it was sent, in the protocol's own shape. */
  readonly body: Json

  constructor(
    readonly headers: IncomingHttpHeaders,
    raw: Buffer,
    readonly protocol: Endpoint,
  ) {
    this.sessionID = String(headers["x-opencode-session-id"])
    this.parentID = headers["x-opencode-parent-session-id"]?.toString()
    this.bytes = raw.length
    this.body = JSON.parse(raw.toString())
  }

  /** In the shape of the chat protocol, whichever was spoken. */
  get messages() {
    return endpoints[this.protocol].messages(this.body)
  }

  /** The names of the tools on offer. */
  get tools() {
    return endpoints[this.protocol].tools(this.body)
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
