import type { FinishReason, GenerateContentResponseUsageMetadata, Part } from "@google/genai"
import { CallInput, newID } from "../parts"
import type { Answer, Ending, Wire } from "../protocol"
import { signatureOf } from "./rules"

export const MODEL = "gemini-3-flash-preview"

const STATUSES: Record<number, string> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
  504: "DEADLINE_EXCEEDED",
}

const REASONS: Record<string, `${FinishReason}`> = {
  length: "MAX_TOKENS",
  content_filter: "SAFETY",
  malformed_call: "MALFORMED_FUNCTION_CALL",
}

export const errorBody = (code: number, message: string) => ({
  error: { code, message, status: STATUSES[code] ?? (code < 500 ? "INVALID_ARGUMENT" : "INTERNAL") },
})

function parse(json: string) {
  try {
    return JSON.parse(json)
  } catch {
    return undefined
  }
}

export class GeminiAnswer implements Answer {
  private readonly id = newID("response")
  private called = false
  /** The call that the model is writing, of which the client knows nothing yet. */
  private writing?: { id: string; name: string; input: CallInput }
  private malformed = false

  constructor(private readonly wire: Wire) {}

  text(text: string) {
    this.send({ text })
  }

  reasoning(text: string) {
    this.send({ text, thought: true })
  }

  call(name: string, piece: string) {
    this.endPart()
    const id = newID("call")
    this.writing = { id, name, input: new CallInput() }
    this.input(piece)
    return id
  }

  input(piece: string) {
    if (!this.writing) throw new Error("The last tool call is over: start another with toolInput(name)")
    const { id, name, input } = this.writing
    input.add(piece)
    if (!input.complete) return
    const args = parse(input.text)
    if (!args) return this.endPart()
    const part = { functionCall: { id, name, args } }
    // Of parallel calls, only the first is signed.
    this.send(this.called ? part : { ...part, thoughtSignature: signatureOf(part) })
    this.wire.announce(id)
    this.called = true
    this.writing = undefined
  }

  endPart() {
    if (this.writing) this.malformed = true
    this.writing = undefined
  }

  /** Gemini has no keep-alive. */
  ping() {}

  error(status: number, message: string) {
    this.frame(errorBody(status, message))
  }

  end({ finish, tokens }: Required<Ending>) {
    this.endPart()
    const finishReason = REASONS[finish] ?? (this.malformed ? "MALFORMED_FUNCTION_CALL" : "STOP")
    const signed = finishReason === "STOP" && !this.called
    this.send({ text: "", ...(signed && { thoughtSignature: signatureOf({}) }) }, finishReason, {
      promptTokenCount: tokens.input,
      candidatesTokenCount: tokens.output,
      totalTokenCount: tokens.input + tokens.output,
    })
  }

  private send(part: Part, finishReason?: `${FinishReason}`, usageMetadata?: GenerateContentResponseUsageMetadata) {
    const candidates = [{ content: { parts: [part], role: "model" }, finishReason, index: 0 }]
    this.frame({ candidates, usageMetadata, modelVersion: MODEL, responseId: this.id })
  }

  private frame(value: object) {
    this.wire.write(`data: ${JSON.stringify(value)}\r\n\r\n`)
  }
}
