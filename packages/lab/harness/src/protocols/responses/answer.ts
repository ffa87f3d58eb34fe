import type { Response, ResponseOutputItem, ResponseStreamEvent } from "openai/resources/responses/responses"
import { CallInput, named, newID, sign } from "../parts"
import type { Answer, Ending, Incoming, Wire } from "../protocol"

const CODES: Record<number, string> = { 401: "invalid_api_key", 402: "insufficient_quota", 429: "rate_limit_exceeded" }

export const errorOf = (status: number, message: string) => ({
  message,
  type: status < 500 ? "invalid_request_error" : "server_error",
  param: null,
  code: CODES[status] ?? (status < 500 ? null : "server_error"),
})

type Unnumbered<Event> = Event extends unknown ? Omit<Event, "sequence_number"> : never

type Item =
  | { type: "message" | "reasoning"; id: string; text: string }
  | { type: "function_call"; id: string; call_id: string; name: string; input: CallInput }

const outputText = (text: string) => ({ type: "output_text" as const, text, annotations: [] })
const summaryText = (text: string) => ({ type: "summary_text" as const, text })

export class ResponsesAnswer implements Answer {
  private readonly id = newID("resp")
  private readonly output: ResponseOutputItem[] = []
  private sequence = 0
  private item?: Item

  constructor(
    private readonly request: Incoming,
    private readonly wire: Wire,
  ) {}

  text(delta: string) {
    const item = this.item?.type === "message" ? this.item : this.openMessage()
    item.text += delta
    this.send({ type: "response.output_text.delta", ...this.at(item), content_index: 0, delta, logprobs: [] })
  }

  reasoning(delta: string) {
    const item = this.item?.type === "reasoning" ? this.item : this.openReasoning()
    item.text += delta
    this.send({ type: "response.reasoning_summary_text.delta", ...this.at(item), summary_index: 0, delta })
  }

  call(name: string, piece: string) {
    const call = { type: "function_call", id: newID("fc"), call_id: newID("call"), name } as const
    this.open({ ...call, input: new CallInput() }, { ...call, arguments: "", status: "in_progress" })
    this.wire.announce(call.call_id)
    this.input(piece)
    return call.call_id
  }

  input(delta: string) {
    const { item } = this
    if (item?.type !== "function_call")
      throw new Error("The last tool call is over: start another with toolInput(name)")
    item.input.add(delta)
    if (delta) this.send({ type: "response.function_call_arguments.delta", ...this.at(item), delta })
    if (item.input.complete) this.endPart()
  }

  endPart(status: "completed" | "incomplete" = "completed") {
    if (!this.item) return
    const item = this.close(this.item, status)
    this.send({ type: "response.output_item.done", output_index: this.output.length, item })
    this.output.push(item)
    this.item = undefined
  }

  ping() {
    this.start()
    this.wire.write(named({ type: "keepalive", sequence_number: this.sequence++ }))
  }

  error(status: number, message: string) {
    this.start()
    const code = status === 429 ? "rate_limit_exceeded" : status < 500 ? "invalid_prompt" : "server_error"
    this.send({ type: "response.failed", response: this.response({ status: "failed", error: { code, message } }) })
  }

  end({ finish, tokens }: Required<Ending>) {
    this.start()
    const reason = finish === "length" ? "max_output_tokens" : finish === "content_filter" ? finish : undefined
    const status = reason ? "incomplete" : "completed"
    this.endPart(status)
    const usage = {
      input_tokens: tokens.input,
      input_tokens_details: { cached_tokens: 0, cache_write_tokens: 0 },
      output_tokens: tokens.output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: tokens.input + tokens.output,
    }
    const response = this.response({ status, usage, incomplete_details: reason ? { reason } : null })
    this.send(reason ? { type: "response.incomplete", response } : { type: "response.completed", response })
  }

  private start() {
    if (this.sequence > 0) return
    this.send({ type: "response.created", response: this.response({ status: "in_progress" }) })
    this.send({ type: "response.in_progress", response: this.response({ status: "in_progress" }) })
  }

  private open(item: Item, added: ResponseOutputItem) {
    this.start()
    this.endPart()
    this.item = item
    this.send({ type: "response.output_item.added", output_index: this.output.length, item: added })
  }

  private openMessage() {
    const item = { type: "message" as const, id: newID("msg"), text: "" }
    this.open(item, { type: "message", id: item.id, role: "assistant", status: "in_progress", content: [] })
    this.send({ type: "response.content_part.added", ...this.at(item), content_index: 0, part: outputText("") })
    return item
  }

  private openReasoning() {
    const item = { type: "reasoning" as const, id: newID("rs"), text: "" }
    this.open(item, { type: "reasoning", id: item.id, summary: [], ...this.encrypted(`${item.id} begun`) })
    const part = summaryText("")
    this.send({ type: "response.reasoning_summary_part.added", ...this.at(item), summary_index: 0, part })
    return item
  }

  private close(item: Item, status: "completed" | "incomplete"): ResponseOutputItem {
    const at = this.at(item)
    if (item.type === "function_call") {
      const { input, ...call } = item
      this.send({ type: "response.function_call_arguments.done", ...at, name: call.name, arguments: input.text })
      return { ...call, arguments: input.text, status }
    }
    const { id, text } = item
    if (item.type === "reasoning") {
      this.send({ type: "response.reasoning_summary_text.done", ...at, summary_index: 0, text })
      this.send({ type: "response.reasoning_summary_part.done", ...at, summary_index: 0, part: summaryText(text) })
      return { type: "reasoning", id, summary: [summaryText(text)], ...this.encrypted(id) }
    }
    this.send({ type: "response.output_text.done", ...at, content_index: 0, text, logprobs: [] })
    this.send({ type: "response.content_part.done", ...at, content_index: 0, part: outputText(text) })
    return { type: "message", id, role: "assistant", status, content: [outputText(text)] }
  }

  private encrypted(content: string) {
    const wanted = this.request.body.include?.includes("reasoning.encrypted_content")
    return wanted ? { encrypted_content: sign("openai", content) } : {}
  }

  private at(item: Item) {
    return { item_id: item.id, output_index: this.output.length }
  }

  private response(state: Partial<Response>) {
    const { model, instructions = null, tools = [], tool_choice = "auto" } = this.request.body
    // The SDK adds `output_text` on the client's side.
    const response: Omit<Response, "output_text"> = {
      id: this.id,
      object: "response",
      created_at: Math.floor(Date.now() / 1000),
      model,
      instructions,
      tools,
      tool_choice,
      parallel_tool_calls: true,
      temperature: 1,
      top_p: 1,
      metadata: {},
      error: null,
      incomplete_details: null,
      output: this.output,
      ...state,
    }
    return response as Response
  }

  private send(event: Unnumbered<ResponseStreamEvent>) {
    this.wire.write(named({ ...event, sequence_number: this.sequence++ }))
  }
}
