export const PATH = "/subagents"

/**
 * The same page. In a browser that has used stock opencode's web client, a service worker answers every address outside
 * `/api` and `/auth` with that client, until its last tab has closed.
 */
export const DIRECT_PATH = "/api/subagents"

/** A response with this header is the page, or its sign-in form. */
export const MARK = "x-opencode-subagents"

/** The query that selects a root or a subagent. */
export const selecting = (sessionID?: string) => (sessionID ? `?${new URLSearchParams({ session: sessionID })}` : "")

/** opencode's one-time sign-in link, which with this query leads to the page and not to the web client. */
export const signInPath = (code: string, sessionID = "") =>
  `/auth/connect/${encodeURIComponent(code)}?${new URLSearchParams({ subagents: sessionID })}`

/** A session in opencode's web client, which names its server by the origin in URL-safe base 64. */
export function webClientAt(origin: string, sessionID: string) {
  const server = btoa(origin).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")
  return `/server/${server}/session/${encodeURIComponent(sessionID)}`
}

/** The same on the page's own server. For a browser only. */
export const webClient = (sessionID: string) => webClientAt(location.origin, sessionID)
