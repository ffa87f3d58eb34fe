import { unescape } from "node:querystring"
import { Effect } from "effect"
import { HttpServerRequest, HttpServerResponse } from "effect/http"
import { DIRECT_PATH, PATH, selecting } from "./address"

type Request = HttpServerRequest.HttpServerRequest

/** opencode's server, with its web client. */
export type App = Effect.Effect<HttpServerResponse.HttpServerResponse, unknown, Request>

const ask = (app: App, request: Request) => Effect.provideService(app, HttpServerRequest.HttpServerRequest, request)

/** opencode itself decides who gets in: whoever its API answers. */
const page = Effect.fnUntraced(function* (app: App, request: Request) {
  if (request.method !== "GET" && request.method !== "HEAD")
    return HttpServerResponse.empty({ status: 405, headers: { allow: "GET, HEAD" } })
  const probe = new Request("http://localhost/api/info")
  const answer = yield* ask(app, HttpServerRequest.fromWeb(probe).modify({ headers: request.headers }))
  if (answer.status !== 200 && answer.status !== 401) return HttpServerResponse.setHeader(answer, "refresh", "2")
  const documents = yield* Effect.promise(() => import("./documents"))
  // The 401 does not raise the browser's own prompt. A password given there goes out with other sites' requests too.
  const { html, headers } = answer.status === 200 ? documents.page : documents.signIn
  return HttpServerResponse.text(html, { status: answer.status, headers, contentType: "text/html; charset=utf-8" })
})

/** A link that is used up leads to the page too, since that browser may be signed in by now. */
const signIn = (app: App, sessionID: string) =>
  Effect.map(app, ({ cookies }) => HttpServerResponse.redirect(DIRECT_PATH + selecting(sessionID), { cookies }))

const LET_THROUGH = `self.addEventListener("fetch", (event) => {
  if (/^\\${PATH}\\/?$/.test(new URL(event.request.url).pathname)) event.stopImmediatePropagation()
});
`

/** The web client's service worker would answer the page's address with the web client. */
const worker = Effect.fnUntraced(function* (app: App, request: Request) {
  const response = yield* ask(app, request.modify({ headers: { ...request.headers, "accept-encoding": "identity" } }))
  if (response.status !== 200 || request.method !== "GET") return response
  const script = yield* Effect.promise(() => HttpServerResponse.toWeb(response).text())
  const { "content-length": _, ...headers } = response.headers
  return HttpServerResponse.text(LET_THROUGH + script, { headers, contentType: "text/javascript" })
})

/**
 * Whether another site may have sent this with the user's password. opencode refuses its cookie from another origin,
 * but not a password that the browser has kept. A browser adds that only to a request with no preflight, and a JSON
 * request always has one.
 */
const forged = ({ method, headers }: Request) =>
  method === "POST" &&
  headers.origin !== undefined &&
  URL.parse(headers.origin)?.host !== headers.host &&
  !headers["content-type"]?.startsWith("application/json")

const refusal = () => HttpServerResponse.text("A call from another origin must be application/json.", { status: 403 })

/** Puts the page in front of opencode's server. Its code is loaded by the first request for it. */
export const withPage = (app: App): App =>
  Effect.flatMap(HttpServerRequest.HttpServerRequest, (request) => {
    const [path = "", query] = request.url.split("?", 2)
    if (forged(request) && /\/subagent\b/i.test(unescape(path))) return Effect.sync(refusal)
    if (path === PATH || path === `${PATH}/` || path === DIRECT_PATH) return page(app, request)
    if (path === "/sw.js") return worker(app, request)
    const sessionID = path.startsWith("/auth/connect/") ? new URLSearchParams(query).get("subagents") : null
    return sessionID !== null && request.headers.accept?.includes("text/html") ? signIn(app, sessionID) : app
  })
