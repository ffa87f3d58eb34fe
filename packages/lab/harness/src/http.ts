import { setImmediate } from "node:timers/promises"
import { createParser } from "eventsource-parser"
import type { Event, Json } from "./wire"

class HttpError extends Error {
  constructor(
    request: string,
    readonly status: number,
    readonly body: Json,
  ) {
    super(`${request} gave ${status}: ${JSON.stringify(body)}`)
  }
}

/** opencode's HTTP API. Paths start after `/api`; a call gives the parsed body or throws an `HttpError`. */
export class Http {
  readonly headers: Record<string, string>

  constructor(
    private readonly url: () => string,
    password: string,
    directory: string,
  ) {
    this.headers = {
      authorization: `Basic ${btoa(`opencode:${password}`)}`,
      "x-opencode-directory": encodeURIComponent(directory),
    }
  }

  get = <T = Json>(path: string) => this.request<T>("GET", path)
  post = <T = Json>(path: string, body: unknown = {}) => this.request<T>("POST", path, body)
  patch = <T = Json>(path: string, body: unknown) => this.request<T>("PATCH", path, body)
  delete = <T = Json>(path: string) => this.request<T>("DELETE", path)

  async rpc<T = Json>(id: string, method: string, input: unknown) {
    return (await this.post<{ output: T }>(`/rpc/${id}/${method}`, { input })).output
  }

  /** Every item of a paged route. */
  async list<T = Json>(path: string, query: Record<string, string> = {}): Promise<T[]> {
    const limit = 200
    const page = await this.get(`${path}?${new URLSearchParams({ ...query, limit: String(limit) })}`)
    if (page.data.length < limit || !page.cursor.next) return page.data
    return [...page.data, ...(await this.list<T>(path, { cursor: page.cursor.next }))]
  }

  private async request<T>(method: string, path: string, body?: unknown): Promise<T> {
    // After a stretch of blocking work, this process has yet to learn which idle connections the server has closed.
    await setImmediate()
    const response = await fetch(`${this.url()}/api${path}`, {
      method,
      headers: { ...this.headers, "content-type": "application/json" },
      ...(body === undefined ? {} : { body: JSON.stringify(body) }),
    })
    const text = await response.text()
    const parsed = text && response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text
    if (!response.ok) throw new HttpError(`${method} ${path}`, response.status, parsed)
    return parsed
  }

  /** Follows the event stream until it ends. False if the server does not serve it yet. */
  async follow(listener: (event: Event) => void) {
    const response = await fetch(`${this.url()}/api/event`, { headers: this.headers })
    if (response.status === 503) return false
    if (!response.ok || !response.body) throw new HttpError("GET /event", response.status, await response.text())
    const parser = createParser({ onEvent: (message) => listener(JSON.parse(message.data)) })
    await response.body.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: parser.feed }))
    return true
  }
}
