import type { Subagent } from "#api/subagent"

/** What the server knows of the tree that the session on screen belongs to. */
export interface Family {
  readonly sessionID: string
  readonly snapshot: Subagent.Snapshot
}

/**
 * Calls the API as the web client does. Call this before the client starts, since it learns the password by watching
 * the client's requests.
 */
export function connect(ready: () => void) {
  const native = window.fetch.bind(window)
  const access: { headers?: Record<string, string> } = {}
  const directories = new Map<string, string>()

  // A refused call could raise the browser's password prompt, so we make none until one of the client's has succeeded.
  const watching = async (input: RequestInfo | URL, init?: RequestInit) => {
    const response = await native(input, init)
    if (!response.ok || !response.url.startsWith(`${location.origin}/api/session`)) return response
    const authorization = new Headers(init?.headers ?? (input as Request).headers).get("authorization")
    const first = !access.headers
    access.headers = { "content-type": "application/json", ...(authorization && { authorization }) }
    if (first) ready()
    return response
  }
  Object.assign(window, { fetch: watching })

  const session = (sessionID: string) => native(`/api/session/${sessionID}`, access)

  async function directoryOf(sessionID: string) {
    const known = directories.get(sessionID) ?? (await (await session(sessionID)).json()).data?.location.directory
    if (known) directories.set(sessionID, known)
    return known
  }

  return {
    async family(sessionID: string): Promise<Family | undefined> {
      const directory = access.headers && (await directoryOf(sessionID))
      if (!directory) return undefined
      const query = new URLSearchParams({ "location[directory]": directory })
      const body = JSON.stringify({ input: { sessionID } })
      const response = await native(`/api/rpc/subagent/snapshot?${query}`, { ...access, method: "POST", body })
      return response.ok ? { sessionID, snapshot: (await response.json()).output } : undefined
    },
    isDeleted: async (sessionID: string) => (await session(sessionID)).status === 404,
  }
}
