/** @jsxImportSource solid-js */
import { createMemo, createSignal, Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { costOf, kindOf, KINDS, progressOf } from "#view/look"
import { dollars } from "#view/text"
import { usePage } from "./context"
import type { Tree } from "./forest"
import { Needs } from "./needs"
import { rowsOf, type Needy } from "./order"
import { Each, Icon, Link, State, Tally } from "./parts"
import { line, projectOf, rootState, stateOf, titleOf } from "./words"

/** How many of a tree's lines, as the sidebar counts them, are shown before the person asks for more. */
const LINES = 30

/** The filter is offered from this many subagents on. */
const MANY = 15

/** What a filter finds stands in a flat list. */
function filtered(tree: Tree, filter: string): Tree {
  if (filter === "") return tree
  const fits = (status: Subagent.Status) =>
    [status.description, KINDS[kindOf(status)].word, stateOf(status, 0), status.agent, status.sessionID].some((text) =>
      text?.toLowerCase().includes(filter),
    )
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
          <span class="facts">
            <span class={rootState(props.tree).tone}>{rootState(props.tree).text}</span>
            <bdi>{projectOf(props.tree.directory)}</bdi>
            <span>see the timeline</span>
          </span>
          <span class="facts">
            <Tally of={props.tree.sessions} />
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
                <span class="named">
                  <bdi class="title">{titleOf(row().status.description)}</bdi>
                  <State tree={props.tree} status={row().status} />
                </span>
                <span class="cost">{dollars(costOf(row().status))}</span>
              </Link>
              <Show when={progressOf(row().status)}>{(said) => <bdi class="saying">{line(said())}</bdi>}</Show>
            </li>
          )}
        </Each>
      </ul>
      <Show when={shown().hidden.length > 0}>
        <button class="quiet" onClick={() => setLines(lines() + 3 * LINES)}>
          Show more ({shown().hidden.length} hidden)
        </button>
      </Show>
    </section>
  )
}

const STEPS: Partial<Record<string, number>> = { ArrowDown: 1, ArrowUp: -1 }

/** Moves from row to row. From a remedy it moves to the next remedy, and from elsewhere never to one. */
function step(event: KeyboardEvent & { currentTarget: HTMLElement }) {
  const by = STEPS[event.key]
  const from = event.target
  if (!by || !(from instanceof Element)) return
  event.preventDefault()
  const stops = from.matches(".card button") ? ".card .remedy" : "a, input, button:not(.card *)"
  const all = Array.from(event.currentTarget.querySelectorAll<HTMLElement>(stops))
  all[all.findIndex((each) => each === from || each.closest(".card")?.contains(from)) + by]?.focus()
}

export function List(props: { readonly trees: readonly Tree[]; readonly needy: readonly Needy[] }) {
  const { forest } = usePage()
  const [filter, setFilter] = createSignal("")
  const found = createMemo(() =>
    props.trees.map((tree) => filtered(tree, filter())).filter((tree) => tree.sessions.length > 0),
  )
  return (
    <nav aria-label="Subagents" tabindex="-1" onKeyDown={step}>
      <Show when={props.trees.length > 0}>
        <Needs all={props.needy} />
      </Show>
      <Show when={filter() || props.trees.flatMap((tree) => tree.sessions).length >= MANY}>
        <input
          type="search"
          aria-label="Filter subagents"
          placeholder="Filter by title, state, agent or ID"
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
