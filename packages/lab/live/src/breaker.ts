import { once } from "node:events"
import { createServer, request, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { buffer } from "node:stream/consumers"
import { setTimeout } from "node:timers/promises"
import type { Json } from "#lab/wire"

export const FAULTS = ["freeze", "reset"] as const

export type Fault = (typeof FAULTS)[number]

/** A stream is broken as soon as this many bytes of a call's input have passed. */
export const BREAK_AT = 64

// A reset throws away what its receiver has not read yet, and those bytes would count as streamed.
const TIME_TO_READ_MS = 1000

/** One request, and as much of its answer as was passed on. */
export interface Exchange {
  request: Json
  status?: number
  answer: string
  /** The raw input of the answer's tool calls. */
  input: string
  text: string
  fault?: Fault
  over: boolean
}

export interface Plan {
  /** What happens to the first call that is long enough. */
  fault?: Fault
  /** Each request waits for this before it is passed on. */
  admit?: (exchange: Exchange) => Promise<unknown>
}

/** A proxy on loopback that records model requests, and can break an answer in the middle of a tool call. */
export class Breaker {
  exchanges: Exchange[] = []
  private plan: Plan = {}
  private readonly server = createServer({ requestTimeout: 0 }, (incoming, response) =>
    this.relay(incoming, response).catch(() => response.destroy()),
  )

  constructor(private readonly target: string) {}

  /** Gives the origin. */
  async listen() {
    await once(this.server.listen(0, "127.0.0.1"), "listening")
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`
  }

  /** Drops every connection and starts a new record. */
  begin(plan: Plan = {}) {
    this.server.closeAllConnections()
    this.exchanges = []
    this.plan = plan
  }

  /** The exchange that got the fault, once one has. */
  get broken() {
    return this.exchanges.find((exchange) => exchange.fault)
  }

  close() {
    this.server.closeAllConnections()
    this.server.close()
  }

  private async relay(incoming: IncomingMessage, response: ServerResponse) {
    const body = await buffer(incoming)
    const exchange: Exchange = { request: JSON.parse(String(body)), answer: "", input: "", text: "", over: false }
    this.exchanges.push(exchange)
    await this.plan.admit?.(exchange)
    if (response.destroyed) return void (exchange.over = true)
    const headers = { ...incoming.headers, "accept-encoding": "identity" }
    const upstream = request(this.target, { path: incoming.url, method: incoming.method, headers, agent: false })
    response.once("close", () => {
      exchange.over = true
      upstream.destroy()
    })
    const [answer] = (await once(upstream.on("error", () => {}).end(body), "response")) as [IncomingMessage]
    exchange.status = answer.statusCode
    response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders()
    for await (const frame of frames(answer)) {
      response.write(frame)
      const { input, text } = read(frame)
      exchange.answer += frame
      exchange.input += input
      exchange.text += text ?? ""
      const due = this.plan.fault && !this.broken && Buffer.byteLength(exchange.input) >= BREAK_AT
      if (due) return this.break(exchange, response)
    }
    response.end()
  }

  /** A frozen connection is simply left open. */
  private async break(exchange: Exchange, response: ServerResponse) {
    exchange.fault = this.plan.fault
    if (exchange.fault !== "reset") return
    await setTimeout(TIME_TO_READ_MS)
    response.socket?.resetAndDestroy()
  }
}

/** Splits a body after each server-sent event. Keep-alive comments are passed on too, so no byte changes. */
async function* frames(answer: IncomingMessage) {
  let rest = ""
  for await (const chunk of answer.setEncoding("utf8")) {
    const pieces = (rest + chunk).split(/(?<=\n\n)/)
    rest = pieces.at(-1)?.endsWith("\n\n") ? "" : (pieces.pop() ?? "")
    yield* pieces
  }
  if (rest) yield rest
}

/** The tool input and the text in one event of any of the three protocols. */
function read(frame: string): { input: string; text?: string } {
  const event = JSON.parse(/^data: ?(\{.*)$/m.exec(frame)?.[1] ?? "{}")
  if (event.type === "content_block_delta") return { input: event.delta.partial_json ?? "", text: event.delta.text }
  if (event.type === "response.function_call_arguments.delta") return { input: event.delta }
  if (event.type === "response.output_text.delta") return { input: "", text: event.delta }
  const { tool_calls: calls, content } = event.choices?.[0]?.delta ?? {}
  return { input: (calls ?? []).map((call: Json) => call.function?.arguments ?? "").join(""), text: content }
}
