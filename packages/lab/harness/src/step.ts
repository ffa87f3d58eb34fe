import type { ServerResponse } from "node:http"
import { endpoints } from "./protocols"
import type { Answer, Ending } from "./protocols/protocol"
import type { ModelRequest } from "./request"

/** What the model has produced so far. */
export interface Sent {
  text: string
  reasoning: string
  callIDs: string[]
  /** The calls that the provider has told the client of. Gemini tells of none until it is whole. */
  announced: string[]
}

/** One model call, held open. It hangs until it is told to go on. */
export class Step {
  readonly sent: Sent = { text: "", reasoning: "", callIDs: [], announced: [] }
  /** Resolves when the response is over, whichever side ended it. */
  readonly closed: Promise<void>
  open = true
  private readonly answer: Answer
  private pings?: NodeJS.Timeout
  private muted = false

  constructor(
    readonly request: ModelRequest,
    private readonly response: ServerResponse,
    private readonly acknowledge: (step: Step) => Promise<unknown>,
  ) {
    this.answer = this.protocol.answer(request, {
      write: (frame) => this.write(frame),
      announce: (callID) => this.sent.announced.push(callID),
    })
    this.closed = new Promise((resolve) =>
      response.once("close", () => {
        this.open = false
        this.mute()
        resolve()
      }),
    )
  }

  text(text: string) {
    this.sent.text += text
    this.answer.text(text)
    return this
  }

  reasoning(text: string) {
    this.sent.reasoning += text
    this.answer.reasoning(text)
    return this
  }

  /** Starts a tool call with the first piece of its raw JSON input. */
  toolInput(name: string, piece = "") {
    this.sent.callIDs.push(this.answer.call(name, piece))
    return this
  }

  /** Continues the input of the last tool call. */
  moreInput(piece: string) {
    if (this.sent.callIDs.length === 0) throw new Error("No tool call is open: start one with toolInput(name)")
    this.answer.input(piece)
    return this
  }

  /** Streams a whole tool call. Several may precede `end()`. */
  call(name: string, input: unknown = {}) {
    return this.toolInput(name, JSON.stringify(input))
  }

  /** Ends the open text, reasoning or call, as the start of another would. Reasoning is signed only then. */
  endPart() {
    this.answer.endPart()
    return this
  }

  /** Sends the protocol's keep-alive, if it has one. */
  ping() {
    this.answer.ping()
    return this
  }

  /** Stops the pings that Anthropic sends unasked, as a dead connection does. */
  mute() {
    this.muted = true
    clearInterval(this.pings)
    return this
  }

  end({ finish, tokens = { input: 100, output: 10 } }: Ending = {}) {
    if (finish === "malformed_call" && this.request.protocol !== "gemini")
      throw new Error("Only Gemini ends a step with a malformed call")
    this.answer.end({ finish: finish ?? (this.sent.callIDs.length > 0 ? "tool_calls" : "stop"), tokens })
    return this.close()
  }

  /** Ends a stream that has begun with the error event that stands for this HTTP status. */
  endWithError(status: number, message = `Scripted error ${status}`) {
    this.answer.error(status, message)
    return this.close()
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
    const text = retryAfterMs ? `${message} (retry after ${retryAfterMs} ms)` : message
    this.response
      .writeHead(status, { "content-type": "application/json", "retry-after-ms": String(retryAfterMs) })
      .end(JSON.stringify(this.protocol.error(status, text)))
  }

  private get protocol() {
    return endpoints[this.request.protocol]
  }

  private close() {
    if (this.open) this.response.end()
    this.open = false
    return this
  }

  private write(frame: string) {
    // A provider does not know that its client has left either.
    if (!this.open) return
    if (!this.response.headersSent) this.begin()
    this.response.write(frame)
  }

  private begin() {
    this.response.writeHead(200, { "content-type": "text/event-stream" })
    const { pingEveryMs } = this.protocol
    if (pingEveryMs && !this.muted) this.pings = setInterval(() => this.ping(), pingEveryMs).unref()
  }
}
