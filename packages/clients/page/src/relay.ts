// Serves the page for a server that cannot, such as stock opencode with the plugin, and passes the page's calls on.
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { Writable } from "node:stream"
import { buffer } from "node:stream/consumers"
import { PATH, selecting, webClientAt } from "./address"
import { page } from "./documents"

export interface Upstream {
  readonly origin: string
  /** What lets a request in there. A browser never sees it. */
  readonly headers: Record<string, string>
  /** Where a call runs that names no directory, since the server's own may have no plugin. */
  readonly directory: string
  /** Gives one of opencode's own sign-in codes. */
  readonly pair: () => Promise<string>
}

const LINK_SECONDS = 300
const SIGNED_OUT = "You are not signed in. For a new link, run: opencode-supervise subagent open"

/** The calls that the page makes: ours, and those of opencode's that are in browser/opencode.ts. */
const CALLS = [
  /^POST \/api\/rpc\/subagent\/\w+$/,
  /^GET \/api\/(event|model)$/,
  /^GET \/api\/session\/\w+\/(inbox|(form|message|permission)\/\w+)$/,
  /^POST \/api\/session\/\w+\/(form|permission)\/\w+\/reply$/,
  /^DELETE \/api\/session\/\w+\/(form|inbox)\/\w+$/,
]

const secret = () => randomBytes(32).toString("base64url")

const say = (response: ServerResponse, status: number, text: string) =>
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(text)

async function pass(upstream: Upstream, url: URL, request: IncomingMessage, response: ServerResponse) {
  const post = request.method === "POST"
  const target = new URL(url.pathname + url.search, upstream.origin)
  if (url.pathname.startsWith("/api/rpc/") && !target.searchParams.has("location[directory]"))
    target.searchParams.set("location[directory]", upstream.directory)
  const left = new AbortController()
  response.once("close", () => left.abort())
  const answer = await fetch(target, {
    method: request.method,
    headers: { ...upstream.headers, "content-type": "application/json" },
    body: post ? new Uint8Array(await buffer(request)) : undefined,
    signal: left.signal,
  })
  response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "text/plain" })
  if (!answer.body) return response.end()
  return answer.body.pipeTo(Writable.toWeb(response))
}

/** A cookie holds for every port of its host, so a server on this host gets the browser already signed in. */
async function toWebClient(upstream: Upstream, sessionID: string, response: ServerResponse) {
  if (new URL(upstream.origin).hostname === "127.0.0.1") {
    const link = `${upstream.origin}/auth/connect/${await upstream.pair()}`
    const signedIn = await fetch(link, { headers: { accept: "text/html" }, redirect: "manual" })
    response.setHeader("set-cookie", signedIn.headers.getSetCookie())
  }
  response.writeHead(302, { location: upstream.origin + webClientAt(upstream.origin, sessionID) }).end()
}

/** Listens on loopback until `signal` aborts. Gives a function that makes a link, which signs one browser in once. */
export async function relay(upstream: Upstream, signal: AbortSignal | undefined) {
  const server = createServer()
  await once(server.listen(0, "127.0.0.1"), "listening")
  signal?.addEventListener("abort", () => server.close().closeAllConnections())
  const { port } = server.address() as AddressInfo
  const origin = `http://127.0.0.1:${port}`
  const cookie = `opencode_subagents_${port}=${secret()}`
  const deadlines = new Map<string, number>()

  async function handle(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(origin + request.url)
    const token = url.searchParams.get("token")
    // A link that is used up leads to the page too, since that browser may be signed in by now.
    if (token !== null) {
      if (Date.now() < (deadlines.get(token) ?? 0))
        response.setHeader("set-cookie", `${cookie}; Path=/; HttpOnly; SameSite=Lax`)
      deadlines.delete(token)
      return response.writeHead(302, { location: PATH + selecting(url.searchParams.get("session") ?? "") }).end()
    }
    if (!request.headers.cookie?.split("; ").includes(cookie)) return say(response, 401, SIGNED_OUT)
    // The browser also sends the cookie for a page on another port of this host.
    if ((request.headers.origin ?? origin) !== origin) return say(response, 403, "Another site may not call this.")

    const route = `${request.method} ${url.pathname}`
    if (route === `GET ${PATH}`)
      return response.writeHead(200, { ...page.headers, "content-type": "text/html; charset=utf-8" }).end(page.html)
    if (CALLS.some((call) => call.test(route))) return pass(upstream, url, request, response)
    const [, sessionID] = /^GET \/server\/[\w-]+\/session\/(\w+)$/.exec(route) ?? []
    return sessionID ? toWebClient(upstream, sessionID, response) : say(response, 404, `The page is at ${PATH}.`)
  }

  server.on("request", (request, response) =>
    handle(request, response).catch(() =>
      response.headersSent ? response.destroy() : say(response, 502, "opencode's server does not answer."),
    ),
  )

  return (sessionID: string | undefined) => {
    const token = secret()
    deadlines.set(token, Date.now() + LINK_SECONDS * 1000)
    const query = new URLSearchParams({ token, ...(sessionID && { session: sessionID }) })
    return { url: `${origin}${PATH}?${query}`, seconds: LINK_SECONDS }
  }
}
