import type {
  RawContentBlockDelta,
  RawContentBlockStartEvent,
  RawMessageStreamEvent,
  StopReason,
  Tool,
} from "@anthropic-ai/sdk/resources/messages"
import { CallInput, named, newID, sign } from "../parts"
import type { Answer, Ending, Incoming, Wire } from "../protocol"
import { betas, STREAMING_BETA } from "./rules"

const ERRORS: Record<number, string> = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  504: "timeout_error",
  529: "overloaded_error",
}

const STOPS: Record<string, StopReason> = { tool_calls: "tool_use", length: "max_tokens", content_filter: "refusal" }

const UNUSED = {
  cache_creation_input_tokens: 0,
  cache_read_input_tokens: 0,
  output_tokens_details: null,
  server_tool_use: null,
}

export const errorBody = (status: number, message: string) => ({
  type: "error",
  error: { type: ERRORS[status] ?? (status < 500 ? "invalid_request_error" : "api_error"), message },
  request_id: newID("req"),
})

type Block =
  | { type: "text" }
  | { type: "thinking"; text: string }
  | { type: "tool_use"; input: CallInput; eager: boolean; sent: number }

export class AnthropicAnswer implements Answer {
  private started = false
  private index = -1
  private block?: Block

  constructor(
    private readonly request: Incoming,
    private readonly wire: Wire,
  ) {}

  text(text: string) {
    if (this.block?.type !== "text") this.open({ type: "text" }, { type: "text", text: "", citations: null })
    this.delta({ type: "text_delta", text })
  }

  reasoning(thinking: string) {
    const block =
      this.block?.type === "thinking"
        ? this.block
        : this.open({ type: "thinking", text: "" as string }, { type: "thinking", thinking: "", signature: "" })
    block.text += thinking
    this.delta({ type: "thinking_delta", thinking })
  }

  call(name: string, piece: string) {
    const id = newID("toolu")
    const tool = (this.request.body.tools as Tool[] | undefined)?.find((tool) => tool.name === name)
    const eager = tool?.eager_input_streaming ?? betas(this.request).includes(STREAMING_BETA)
    this.open(
      { type: "tool_use", input: new CallInput(), eager, sent: 0 },
      { type: "tool_use", id, name, input: {}, caller: { type: "direct" } },
    )
    this.wire.announce(id)
    this.delta({ type: "input_json_delta", partial_json: "" })
    this.input(piece)
    return id
  }

  input(piece: string) {
    const { block } = this
    if (block?.type !== "tool_use") throw new Error("The last tool call is over: start another with toolInput(name)")
    block.input.add(piece)
    if (block.eager && piece) this.delta({ type: "input_json_delta", partial_json: piece })
    if (!block.eager && block.input.settled > block.sent) {
      this.delta({ type: "input_json_delta", partial_json: block.input.text.slice(block.sent, block.input.settled) })
      block.sent = block.input.settled
    }
    if (block.input.complete) this.endPart()
  }

  endPart() {
    if (this.block?.type === "thinking")
      this.delta({ type: "signature_delta", signature: sign("anthropic", this.block.text) })
    if (this.block) this.send({ type: "content_block_stop", index: this.index })
    this.block = undefined
  }

  ping() {
    this.start()
    this.wire.write(named({ type: "ping" }))
  }

  error(status: number, message: string) {
    this.start()
    this.wire.write(named(errorBody(status, message)))
  }

  end({ finish, tokens }: Required<Ending>) {
    this.start()
    // A call that runs into the token limit is never closed.
    if (finish !== "length" || this.block?.type !== "tool_use") this.endPart()
    this.send({
      type: "message_delta",
      delta: { stop_reason: STOPS[finish] ?? "end_turn", stop_sequence: null, stop_details: null, container: null },
      usage: { ...UNUSED, input_tokens: tokens.input, output_tokens: tokens.output },
    })
    this.send({ type: "message_stop" })
  }

  private start() {
    if (this.started) return
    this.started = true
    const usage = { cache_creation: null, inference_geo: null, service_tier: "standard", speed: null } as const
    this.send({
      type: "message_start",
      message: {
        id: newID("msg"),
        type: "message",
        role: "assistant",
        model: this.request.body.model,
        content: [],
        container: null,
        diagnostics: null,
        stop_reason: null,
        stop_sequence: null,
        stop_details: null,
        usage: { ...UNUSED, ...usage, input_tokens: 100, output_tokens: 1 },
      },
    })
  }

  private open<Opened extends Block>(block: Opened, content_block: RawContentBlockStartEvent["content_block"]) {
    this.start()
    this.endPart()
    this.block = block
    this.send({ type: "content_block_start", index: ++this.index, content_block })
    if (this.index === 0) this.ping()
    return block
  }

  private delta(delta: RawContentBlockDelta) {
    this.send({ type: "content_block_delta", index: this.index, delta })
  }

  private send(event: RawMessageStreamEvent) {
    this.wire.write(named(event))
  }
}
