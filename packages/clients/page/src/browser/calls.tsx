/** @jsxImportSource solid-js */
import { createEffect, createMemo, createSignal, onCleanup } from "solid-js"
import { report } from "#view/actions"
import { episodeOf } from "#view/needs"
import { dotted } from "#view/text"
import { usePage } from "./context"
import type { Needy } from "./order"
import { line, placeOf, stateOf, titleOf } from "./words"

/** The keys of what all tabs of this page share: whether to notify, and the episodes that have had their call. */
const WANTED = "subagents.notify"
const CALLED = "subagents.called"
const REMEMBERED = 1000

const REFUSED =
  "This browser allows this page no notifications. Allow them in its settings for this site, which must be on localhost or HTTPS."

const wanted = () => window.Notification?.permission === "granted" && localStorage.getItem(WANTED) !== null

/** Gives those whose episodes have had no call yet, and notes that they have now. */
function uncalled(calls: readonly Needy[]) {
  const called = localStorage.getItem(CALLED)?.split(" ") ?? []
  const fresh = calls.filter((need) => !called.includes(episodeOf(need)))
  const kept = [...called.slice(-REMEMBERED), ...fresh.map(episodeOf)]
  if (fresh.length > 0) localStorage.setItem(CALLED, kept.join(" "))
  return fresh
}

/** Calls a person when nothing else will help: by the tab's title, and if they have asked for it by a notification. */
export function Calls(props: { readonly all: readonly Needy[] }) {
  const { route, deeds } = usePage()
  const [on, setOn] = createSignal(wanted())
  const calls = createMemo(() => props.all.filter((need) => need.calls))
  const shown = new Map<string, Notification>()

  function notify(need: Needy) {
    const { status, tree, cause = "" } = need
    const title = dotted(titleOf(status.description), stateOf(status, 0))
    const body = `${line(cause)}\n${placeOf(tree)}`.trim()
    const notification = new Notification(title, { body, tag: episodeOf(need) })
    notification.onclick = () => {
      focus()
      route.go(status.sessionID)
    }
    shown.set(notification.tag, notification)
  }

  function choose(yes: boolean) {
    if (yes) localStorage.setItem(WANTED, "")
    else localStorage.removeItem(WANTED)
    setOn(yes)
  }

  async function toggle() {
    if (on()) return choose(false)
    if ((await window.Notification?.requestPermission()) !== "granted") return deeds.tell(report("warning", REFUSED))
    // The person is here, and sees these.
    uncalled(calls())
    choose(true)
  }

  createEffect(() => {
    document.title = calls().length > 0 ? `(${calls().length}) Subagents` : "Subagents"
  })
  createEffect(() => {
    const open = new Set(props.all.map(episodeOf))
    for (const [episode, notification] of shown) if (!open.has(episode) && shown.delete(episode)) notification.close()
    const fresh = on() ? uncalled(calls()) : []
    if (document.hasFocus()) return
    try {
      fresh.forEach(notify)
    } catch {
      // Chrome on Android grants the permission, and then lets only a service worker use it.
      choose(false)
      deeds.tell(report("warning", "This browser cannot show this page's notifications."))
    }
  })

  const follow = () => setOn(wanted())
  addEventListener("storage", follow)
  onCleanup(() => removeEventListener("storage", follow))
  // A browser freezes a tab that has long been in the background, unless that holds a lock.
  void navigator.locks?.request("subagents", { mode: "shared" }, () => new Promise(() => {}))

  return (
    <label class="check notify">
      <input
        type="checkbox"
        checked={on()}
        onChange={({ currentTarget }) => void toggle().then(() => (currentTarget.checked = on()))}
      />
      Notify me
    </label>
  )
}
