/** @jsxImportSource solid-js */
import { createEffect, createMemo, createSignal, Match, onCleanup, Show, Switch } from "solid-js"
import { render } from "solid-js/web"
import type { Report } from "#view/actions"
import { Page, usePage } from "./context"
import { Detail } from "./detail"
import { createForest } from "./forest"
import { List } from "./list"
import { needy, ordered } from "./order"
import { Link } from "./parts"
import { createRoute } from "./route"
import { line } from "./words"
import "./base.css"
import "./page.css"

/** As in page.css: from here on, the list and the selection stand side by side. */
const WIDE = "(min-width: 56rem)"

const REPORT_MS = 10_000

function Trouble() {
  const { forest } = usePage()
  return (
    <div role="alert" class="trouble">
      <Switch>
        <Match when={forest.connection() === "lost"}>
          Disconnected from the server. What you see may be out of date. Trying to connect again…
        </Match>
        <Match when={forest.connection() === "signed_out"}>
          You are signed out, so what you see may be out of date. <a href="">Sign in again</a>
        </Match>
        <Match when={forest.connection() === "failing"}>
          What you see may be out of date. The server says: {line(forest.failure())}
        </Match>
      </Switch>
    </div>
  )
}

function backToList(event: KeyboardEvent) {
  if (event.key !== "Escape" || document.querySelector("dialog")) return
  document.querySelector<HTMLElement>(matchMedia(WIDE).matches ? "nav [aria-current]" : ".back")?.focus()
}

function App() {
  const route = createRoute()
  const forest = createForest(route.selected)
  const [told, tell] = createSignal<Report>()
  const trees = createMemo(() => ordered(forest.trees()))
  const urgent = createMemo(() => needy(trees()))

  createEffect(() => {
    document.title = urgent().length > 0 ? `(${urgent().length}) Subagents` : "Subagents"
  })
  createEffect(() => {
    // Stuck work can be rescued here, while an ask is answered elsewhere.
    const first = urgent().find((each) => !each.status.needsInput) ?? urgent()[0]
    const suggested = first?.status.sessionID ?? trees()[0]?.rootID
    if (suggested && forest.loaded() && !route.selected() && matchMedia(WIDE).matches) route.suggest(suggested)
  })
  createEffect(() => {
    if (told()?.variant !== "success") return
    const timer = setTimeout(() => tell(undefined), REPORT_MS)
    onCleanup(() => clearTimeout(timer))
  })

  return (
    <Page.Provider value={{ forest, route, tell }}>
      <div class="page" classList={{ selected: route.selected() !== undefined }}>
        <header class="bar top">
          <h1>Subagents</h1>
          <span class="grow muted">
            {forest.connection() === "live" ? "Live" : forest.connection() === "connecting" && "Connecting…"}
          </span>
          <Link class="back">‹ All subagents</Link>
        </header>
        <Trouble />
        <List trees={trees()} needy={urgent()} />
        <main tabindex="-1" onKeyDown={backToList}>
          <Show when={route.selected()} keyed>
            {(sessionID) => (
              <div class="detail">
                <Detail sessionID={sessionID} />
              </div>
            )}
          </Show>
        </main>
        <div role="status" class="reports">
          <Show when={told()}>
            {(report) => (
              <p class={`note on-${report().variant}`}>
                <span class="grow">{report().message}</span>
                <button class="quiet" onClick={() => tell(undefined)}>
                  Dismiss
                </button>
              </p>
            )}
          </Show>
        </div>
      </div>
    </Page.Provider>
  )
}

render(App, document.body)
