import { createSignal, onCleanup } from "solid-js"
import { kindOf, KINDS } from "#view/look"
import type { Feed } from "./feed"

// opencode's own list of subagents is outside any plugin, so it cannot be handed the feed.
const [feed, setFeed] = createSignal<Feed>()

export function lendFeed(lent: Feed) {
  setFeed(lent)
  onCleanup(() => setFeed(undefined))
}

/** The word for a session that executes, such as "Stalled". It is "Running" while nothing more is known. */
export function runningLabel(sessionID: string) {
  const status = feed()
    ?.sessions()
    .find((each) => each.sessionID === sessionID)
  const { word } = KINDS[status && status.state !== "idle" ? kindOf(status) : "running"]
  return word.charAt(0).toUpperCase() + word.slice(1)
}
