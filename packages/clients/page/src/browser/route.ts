import { createSignal } from "solid-js"
import { PATH, selecting } from "../address"

export type Route = ReturnType<typeof createRoute>

const current = () => new URLSearchParams(location.search).get("session") || undefined

/** The selection, which lives in the address. */
export function createRoute() {
  const [selected, setSelected] = createSignal(current())
  // Under a service worker, a reload of the shorter address might give the web client.
  if (!navigator.serviceWorker?.controller) history.replaceState(null, "", PATH + location.search)
  addEventListener("popstate", () => setSelected(current()))
  const href = (sessionID?: string) => location.pathname + selecting(sessionID)
  return {
    selected,
    href,
    /** Selects a session that the person did not choose, so it adds nothing to their history and leaves the focus alone. */
    suggest(sessionID: string) {
      history.replaceState(null, "", href(sessionID))
      setSelected(sessionID)
    },
    go(sessionID?: string) {
      if (sessionID !== selected()) history.pushState(null, "", href(sessionID))
      setSelected(sessionID)
      document.querySelector<HTMLElement>(sessionID ? "main" : "nav")?.focus()
    },
  }
}
