/** @jsxImportSource solid-js */
import { createEffect, createMemo, For, Match, Show, Switch } from "solid-js"
import { render } from "solid-js/web"
import { Calls } from "./calls"
import { Page, usePage } from "./context"
import { createDeeds } from "./deeds"
import { Detail } from "./detail"
import { createForest } from "./forest"
import { List } from "./list"
import { needy, ordered } from "./order"
import { Link } from "./parts"
import { createRoute } from "./route"
import { NIGHT, Since } from "./since"
import { line } from "./words"
import "./base.css"
import "./page.css"

/** As in page.css: from here on, the list and the selection stand side by side. */
const WIDE = "(min-width: 56rem)"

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
  const ways = matchMedia(WIDE).matches ? ["nav [aria-current]", "nav a"] : [".back"]
  ways
    .map((way) => document.querySelector<HTMLElement>(way))
    .find(Boolean)
    ?.focus()
}

function App() {
  const route = createRoute()
  const forest = createForest(route.selected)
  const deeds = createDeeds(forest)
  const trees = createMemo(() => ordered(forest.trees()))
  const urgent = createMemo(() => needy(trees()))

  createEffect(() => {
    // An ask shows all that there is to see in its own dialog.
    const first = urgent().find((each) => !each.status.needsInput) ?? urgent()[0]
    const suggested = first?.status.sessionID ?? trees()[0]?.rootID
    if (suggested && forest.loaded() && !route.place() && matchMedia(WIDE).matches) route.replace(suggested)
  })

  return (
    <Page.Provider value={{ forest, route, deeds }}>
      <div class="page" classList={{ selected: route.place() !== undefined }}>
        <header class="bar top">
          <h1>Subagents</h1>
          <Link class="back">‹ All subagents</Link>
          <span class="grow muted live">
            {forest.connection() === "live" ? "Live" : forest.connection() === "connecting" && "Connecting…"}
          </span>
          <Link to={{ since: NIGHT }}>What happened</Link>
          <Calls all={urgent()} />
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
          <Show when={route.since()}>{(since) => <Since since={since()} />}</Show>
        </main>
        <Show when={deeds.dialog()} keyed>
          {(dialog) => dialog.view()}
        </Show>
        <div role="status" class="reports">
          <For each={deeds.reports()}>
            {(report) => (
              <p class={`note on-${report.variant}`}>
                <span class="grow">{report.message}</span>
                <Show when={report.next && !route.isAt(report.next)}>
                  <Link to={report.next}>Show</Link>
                </Show>
                <button class="quiet" onClick={() => deeds.forget(report)}>
                  OK
                </button>
              </p>
            )}
          </For>
        </div>
      </div>
    </Page.Provider>
  )
}

render(App, document.body)
