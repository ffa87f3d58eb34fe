import { randomUUID } from "node:crypto"
import type { ServerResponse } from "node:http"
import type { ModelRequest } from "./request"

/** What a step has streamed so far. */
export interface Sent {
  text: string
  reasoning: string
  callIDs: string[]
}

export interface Ending {
  finish?: "stop" | "tool_calls" | "length" | "content_filter"
  tokens?: { input: number; output: number }
}

/** One model call, held open. It hangs until it is told to go on. */
export class Step {
  readonly sent: Sent = { text: "", reasoning: "", callIDs: [] }
  /** Resolves when the response is over, whichever side ended it. */
  readonly closed: Promise<void>
  open = true

  constructor(
    readonly request: ModelRequest,
    private readonly response: ServerResponse,
    private readonly acknowledge: (step: Step) => Promise<unknown>,
  ) {
    this.closed = new Promise((resolve) =>
      response.once("close", () => {
        this.open = false
        resolve()
      }),
    )
  }

  text(text: string) {
    this.sent.text += text
    return this.chunk({ content: text })
  }

  reasoning(text: string) {
    this.sent.reasoning += text
    return this.chunk({ reasoning_content: text })
  }

  /** Starts a tool call with the first piece of its raw JSON input. */
  toolInput(name: string, piece = "") {
    const id = `call_${randomUUID().slice(0, 13)}`
    const index = this.sent.callIDs.push(id) - 1
    return this.chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: piece } }] })
  }

  /** Continues the input of the last tool call. */
  moreInput(piece: string) {
    if (this.sent.callIDs.length === 0) throw new Error("No tool call is open: start one with toolInput(name)")
    return this.chunk({ tool_calls: [{ index: this.sent.callIDs.length - 1, function: { arguments: piece } }] })
  }

  /** Streams a whole tool call. Several may precede `end()`. */
  call(name: string, input: unknown = {}) {
    return this.toolInput(name, JSON.stringify(input))
  }

  end({ finish, tokens = { input: 100, output: 10 } }: Ending = {}) {
    const reason = finish ?? (this.sent.callIDs.length > 0 ? "tool_calls" : "stop")
    this.send({
      choices: [{ index: 0, delta: {}, finish_reason: reason }],
      usage: {
        prompt_tokens: tokens.input,
        completion_tokens: tokens.output,
        total_tokens: tokens.input + tokens.output,
      },
    })
    if (this.open) this.response.end("data: [DONE]\n\n")
    this.open = false
    return this
  }

  /** Resolves when opencode has published the text, reasoning and tool starts sent so far. */
  async received() {
    await this.acknowledge(this)
    return this
  }

  /** Drops the connection in mid-answer, once what was sent has arrived. */
  async cut() {
    await this.received()
    this.open = false
    this.response.destroy()
  }

  /** Answers with an HTTP error. If opencode retries it, that is at once or after `retryAfterMs`. */
  fail(status: number, { message = `Scripted error ${status}`, retryAfterMs = 0 } = {}) {
    if (this.response.headersSent) throw new Error("This step has begun to stream: use cut() to break it")
    this.open = false
    this.response
      .writeHead(status, { "content-type": "application/json", "retry-after-ms": String(retryAfterMs) })
      .end(
        JSON.stringify({ error: { message: retryAfterMs ? `${message} (retry after ${retryAfterMs} ms)` : message } }),
      )
  }

  private chunk(delta: object) {
    this.send({ choices: [{ index: 0, delta }] })
    return this
  }

  private send(chunk: object) {
    // A provider does not know that its client has left either.
    if (!this.open) return
    if (!this.response.headersSent) this.response.writeHead(200, { "content-type": "text/event-stream" })
    this.response.write(`data: ${JSON.stringify({ id: "lab", object: "chat.completion.chunk", ...chunk })}\n\n`)
  }
}
