import { createMemo, createSignal } from "solid-js"
import { PATH, selecting } from "../address"

export type Route = ReturnType<typeof createRoute>

/** The ID of a session, or a look back to a time or by one of the spans. */
export type Place = string | { readonly since: string }

const queryOf = (place?: Place) => (typeof place === "object" ? `?${new URLSearchParams(place)}` : selecting(place))

/** The selection, which lives in the address. */
export function createRoute() {
  const [query, setQuery] = createSignal(location.search)
  const field = (name: string) => new URLSearchParams(query()).get(name) || undefined
  const selected = createMemo(() => field("session"))
  const since = createMemo(() => (selected() ? undefined : field("since")))
  const place = (): Place | undefined => {
    const time = since()
    return time ? { since: time } : selected()
  }
  // Under a service worker, a reload of the shorter address might give the web client.
  if (!navigator.serviceWorker?.controller) history.replaceState(null, "", PATH + location.search)
  addEventListener("popstate", () => setQuery(location.search))
  const href = (to?: Place) => location.pathname + queryOf(to)
  const isAt = (to?: Place) => queryOf(to) === queryOf(place())
  return {
    place,
    selected,
    since,
    href,
    isAt,
    /** Goes there without adding to the person's history, and leaves the focus alone. */
    replace(to: Place) {
      history.replaceState(null, "", href(to))
      setQuery(location.search)
    },
    go(to?: Place) {
      if (!isAt(to)) history.pushState(null, "", href(to))
      setQuery(location.search)
      document.querySelector<HTMLElement>(to ? "main" : "nav")?.focus()
    },
  }
}
