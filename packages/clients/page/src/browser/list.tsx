/** @jsxImportSource solid-js */
import { createMemo, createSignal, Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { costOf, progressOf } from "#view/look"
import { count, dollars, dotted } from "#view/text"
import { usePage } from "./context"
import type { Tree } from "./forest"
import { rowsOf, type needy } from "./order"
import { Each, Icon, Link, State, toneOf } from "./parts"
import { line, projectOf, reasons, titleOf } from "./words"

/** How much is shown before the person asks for more: cards, and a tree's lines as the sidebar counts them. */
const CARDS = 8
const LINES = 30

/** The filter is offered from this many subagents on. */
const MANY = 15

const More = (props: { readonly left: number; readonly onClick: () => void }) => (
  <Show when={props.left > 0}>
    <button class="quiet" onClick={props.onClick}>
      Show more ({props.left} hidden)
    </button>
  </Show>
)

function Needy(props: { readonly all: ReturnType<typeof needy> }) {
  const [most, setMost] = createSignal(CARDS)
  return (
    <section aria-label="Needs you">
      <h2>Needs you</h2>
      <ul class="cards">
        <Each of={props.all.slice(0, most())} key={(each) => each.status.sessionID}>
          {(each) => (
            <li>
              <Link to={each().status.sessionID} class={`card on-${toneOf(each().status)}`}>
                <Icon status={each().status} />
                <bdi class="title">{titleOf(each().status.description)}</bdi>
                <State {...each()} />
                <span class="why">{reasons(each().status)[0]}</span>
              </Link>
            </li>
          )}
        </Each>
      </ul>
      <More left={props.all.length - most()} onClick={() => setMost(most() + 5 * CARDS)} />
    </section>
  )
}

/** What a filter finds stands in a flat list. */
function filtered(tree: Tree, filter: string): Tree {
  if (filter === "") return tree
  const fits = (status: Subagent.Status) =>
    [status.description, status.agent, status.sessionID].some((text) => text?.toLowerCase().includes(filter))
  return { ...tree, sessions: tree.sessions.filter(fits).map((status) => ({ ...status, parentID: tree.rootID })) }
}

function Branches(props: { readonly tree: Tree }) {
  const [lines, setLines] = createSignal(LINES)
  const shown = createMemo(() => rowsOf(props.tree, lines()))
  return (
    <section aria-label={titleOf(props.tree.title)}>
      <h2 class="root">
        <Link to={props.tree.rootID} class="row">
          <bdi class="title">{titleOf(props.tree.title)}</bdi>
          <span class="state muted">
            {dotted(projectOf(props.tree.directory), count(props.tree.sessions.length, "subagent"), "see the timeline")}
          </span>
        </Link>
      </h2>
      <ul>
        <Each of={shown().rows} key={(row) => row.status.sessionID}>
          {(row) => (
            <li>
              <Link to={row().status.sessionID} class="row">
                <span class="guides" aria-hidden="true">
                  {row().branch}
                </span>
                <Icon status={row().status} />
                <bdi class="title">{titleOf(row().status.description)}</bdi>
                <State tree={props.tree} status={row().status} />
                <span class="cost">{dollars(costOf(row().status))}</span>
              </Link>
              <Show when={progressOf(row().status)}>{(said) => <bdi class="saying">{line(said())}</bdi>}</Show>
            </li>
          )}
        </Each>
      </ul>
      <More left={shown().hidden.length} onClick={() => setLines(lines() + 3 * LINES)} />
    </section>
  )
}

const STEPS: Partial<Record<string, number>> = { ArrowDown: 1, ArrowUp: -1 }

function step(event: KeyboardEvent & { currentTarget: HTMLElement }) {
  const by = STEPS[event.key]
  if (!by) return
  event.preventDefault()
  const stops = Array.from(event.currentTarget.querySelectorAll<HTMLElement>("a, button, input"))
  stops[stops.findIndex((each) => each === document.activeElement) + by]?.focus()
}

export function List(props: { readonly trees: readonly Tree[]; readonly needy: ReturnType<typeof needy> }) {
  const { forest } = usePage()
  const [filter, setFilter] = createSignal("")
  const found = createMemo(() =>
    props.trees.map((tree) => filtered(tree, filter())).filter((tree) => tree.sessions.length > 0),
  )
  return (
    <nav aria-label="Subagents" tabindex="-1" onKeyDown={step}>
      <Show when={props.needy.length > 0}>
        <Needy all={props.needy} />
      </Show>
      <Show when={filter() || props.trees.flatMap((tree) => tree.sessions).length >= MANY}>
        <input
          type="search"
          aria-label="Filter subagents"
          placeholder="Filter by title, agent or ID"
          onInput={(event) => setFilter(event.currentTarget.value.trim().toLowerCase())}
        />
      </Show>
      <Each of={found()} key={(tree) => tree.rootID}>
        {(tree) => <Branches tree={tree()} />}
      </Each>
      <Show when={forest.loaded() && found().length === 0}>
        <p class="muted">
          {filter()
            ? "No subagent fits the filter."
            : "No subagents yet. They appear here as soon as a session starts one."}
        </p>
      </Show>
      <Show when={forest.older()}>
        <button class="quiet" onClick={forest.showOlder}>
          Show older sessions
        </button>
      </Show>
    </nav>
  )
}
