/** @jsxImportSource solid-js */
import { createMemo, createSignal, createUniqueId, onCleanup, Show } from "solid-js"
import { episodeOf, needsHeading } from "#view/needs"
import { usePage } from "./context"
import type { Needy } from "./order"
import { Each, Icon, Link, State, toneOf } from "./parts"
import { createWaits, DISMISS, REMEDIES, useDeed, type Deed } from "./remedies"
import { once } from "./settled"
import { placeOf, reasons, titleOf } from "./words"

/** A row that is `over` only keeps the place of one that has been dealt with. */
type Row = Needy & { readonly index: number; readonly over: boolean }

const idOf = (need: Needy) => need.status.sessionID

/** The rows as they stood, and below them the new ones. */
function inPlace(before: readonly Row[], now: readonly Needy[]) {
  const current = new Map(now.map((need) => [idOf(need), { ...need, over: false }]))
  return [...new Map([...before.map((row) => [idOf(row), { ...row, over: true }] as const), ...current]).values()]
}

/** The remedies that can still be pressed. */
const open = () => Array.from(document.querySelectorAll<HTMLElement>(".card:not(.over) .remedy"))

/** Moves the focus from a card to the next remedy, or else to the first. */
function advance(card: HTMLElement) {
  const others = open().filter((each) => !card.contains(each))
  const next = others.find((each) => card.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING)
  ;(next ?? others[0])?.focus()
}

function Card(props: { readonly row: Row; readonly advances: number; readonly onAdvance: () => void }) {
  const { forest, deeds } = usePage()
  const act = useDeed()
  const id = createUniqueId()
  const sessionID = idOf(props.row)
  const status = () => forest.statusOf(sessionID) ?? props.row.status
  const over = () => props.row.over || deeds.busy(sessionID)
  const held = createWaits(sessionID, () => [props.row.index, props.row.action, episodeOf(props.row), props.advances])
  const waits = () => props.row.over || held()
  const press = (deed: Deed) =>
    waits() ||
    act(deed, props.row, () => {
      if (!card.querySelector(":focus-visible")) return
      props.onAdvance()
      advance(card)
    })
  const label = () => (props.row.over ? "Dealt with" : over() ? "Under way…" : REMEDIES[props.row.action].label)
  const card = (
    <li class={`card on-${toneOf(status())}${over() ? " over" : ""}`}>
      <Link to={sessionID}>
        <Icon status={status()} />{" "}
        <bdi id={id} class="title">
          {titleOf(status().description)}
        </bdi>{" "}
        <bdi class="place">{placeOf(props.row.tree)}</bdi>
        <span class="why">
          <State tree={forest.treeOf(sessionID) ?? props.row.tree} status={status()} /> {reasons(status()).join(" · ")}
        </span>
      </Link>
      <div class="bar">
        <button
          class="remedy primary"
          aria-describedby={id}
          aria-disabled={waits()}
          onClick={() => press(REMEDIES[props.row.action])}
        >
          {label()}
        </button>
        <Show when={props.row.status.unresolved}>
          <button class="quiet" aria-describedby={id} aria-disabled={waits()} onClick={() => press(DISMISS)}>
            {DISMISS.label}
          </button>
        </Show>
      </div>
    </li>
  ) as HTMLElement
  return card
}

function shortcut(event: KeyboardEvent) {
  const typing = event.target instanceof Element && event.target.closest("dialog, input, select, textarea")
  if (event.key === "n" && !typing && !event.ctrlKey && !event.metaKey && !event.altKey) open()[0]?.focus()
}

/**
 * What needs a person. A press must reach the subagent that it was meant for. So no row moves while the mouse or the
 * keyboard is on the list. A finger gives no such warning, so a button that has just moved or changed waits a moment.
 */
export function Needs(props: { readonly all: readonly Needy[] }) {
  const [pointed, setPointed] = createSignal(false)
  const [focused, setFocused] = createSignal(false)
  const [advances, setAdvances] = createSignal(0)
  const rows = createMemo<Row[]>(
    (before) => inPlace(pointed() || focused() ? before : [], props.all).map((row, index) => ({ ...row, index })),
    [],
  )
  addEventListener("keydown", shortcut)
  onCleanup(() => removeEventListener("keydown", shortcut))
  return (
    <section
      aria-label="Needs you"
      onPointerEnter={(event) => setPointed(event.pointerType !== "touch")}
      onPointerLeave={() => setPointed(false)}
      onFocusIn={(event) => setFocused(event.target.matches(":focus-visible"))}
      onFocusOut={({ currentTarget, relatedTarget }) =>
        (relatedTarget instanceof Node && currentTarget.contains(relatedTarget)) || setFocused(false)
      }
      onKeyDown={once}
    >
      <div class="bar">
        <h2 class="grow" aria-live="polite">
          {needsHeading(props.all.length)}
        </h2>
        <Show when={props.all.length > 0}>
          <span class="hint">
            <kbd>n</kbd> goes to the first
          </span>
        </Show>
      </div>
      <ul class="cards">
        <Each of={rows()} key={idOf}>
          {(row) => <Card row={row()} advances={advances()} onAdvance={() => setAdvances(advances() + 1)} />}
        </Each>
      </ul>
    </section>
  )
}
