import type { IncomingHttpHeaders } from "node:http"
import type { Json } from "../wire"

/** A message of the chat protocol, which is also how the lab shows the messages of the others. */
export interface ChatMessage {
  role: "system" | "user" | "assistant" | "tool"
  content: string | { text?: string }[] | null
  tool_call_id?: string
  tool_calls?: { id: string; function: { name: string; arguments: string } }[]
}

export interface Incoming {
  headers: IncomingHttpHeaders
  body: Json
}

export interface Ending {
  /** `malformed_call` is Gemini's alone. */
  finish?: "stop" | "tool_calls" | "length" | "content_filter" | "malformed_call"
  tokens?: { input: number; output: number }
}

export interface Refusal {
  status: number
  message: string
}

/** Where an answer goes. */
export interface Wire {
  write(frame: string): void
  /** Says that the client has now been told of this call. */
  announce(callID: string): void
}

/** Turns what the model produces into what its provider sends. */
export interface Answer {
  text(piece: string): void
  reasoning(piece: string): void
  /** Starts a call, and gives its ID. */
  call(name: string, piece: string): string
  input(piece: string): void
  endPart(): void
  ping(): void
  error(status: number, message: string): void
  end(ending: Required<Ending>): void
}

export interface Protocol {
  /** How opencode is configured for it. `base` is the path of the base URL. */
  provider: { id: string; package: string; model: string; base: string }
  /** The path of a streamed request, after `base`. */
  path: RegExp
  /** How often an open stream is pinged, if the provider does so unasked. */
  pingEveryMs?: number
  messages(body: Json): ChatMessage[]
  tools(body: Json): string[]
  /** Every reason that the provider has to refuse a request. A string is the message of a 400. */
  refusals(request: Incoming): Iterable<string | Refusal>
  /** The body of an HTTP error. */
  error(status: number, message: string): object
  answer(request: Incoming, wire: Wire): Answer
}
