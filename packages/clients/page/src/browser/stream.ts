/** The events after which a tree may read differently. Tokens are not among them, and would flood the page. */
const TYPES = [
  "rpc.subagent.state",
  "rpc.subagent.alert",
  "rpc.subagent.tree",
  "session.deleted",
  "session.renamed",
  // A root that comes to rest leaves the troubles below it to a person, and its tree's summary may stay the same.
  "session.execution.succeeded",
  "session.execution.failed",
  "session.execution.interrupted",
]

const RETRY_MS = 1000

interface Listener {
  readonly opened: () => void
  readonly closed: () => void
  /** Names a session of the tree that has changed. */
  readonly changed: (sessionID: string) => void
}

/** Follows the server's event stream until `signal` aborts, and connects again whenever it ends. */
export function follow(signal: AbortSignal, listener: Listener) {
  if (signal.aborted) return
  const source = new EventSource(`/api/event?${new URLSearchParams(TYPES.map((type) => ["types", type]))}`)
  const close = () => source.close()
  signal.addEventListener("abort", close)
  source.onmessage = (message) => {
    const { type, data } = JSON.parse(message.data)
    if (type === "server.connected") listener.opened()
    if (TYPES.includes(type)) listener.changed(data.rootSessionID ?? data.sessionID)
  }
  // The browser's own retry gives up at the 503 of a server that is starting.
  source.onerror = () => {
    close()
    signal.removeEventListener("abort", close)
    listener.closed()
    setTimeout(() => follow(signal, listener), RETRY_MS)
  }
}
