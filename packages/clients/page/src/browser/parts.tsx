/** @jsxImportSource solid-js */
import { createEffect, createMemo, For, Index, on, type JSX } from "solid-js"
import type { Subagent } from "#api/subagent"
import { alarming, kindOf, KINDS, tally } from "#view/look"
import { lines } from "#view/text"
import { usePage } from "./context"
import type { Tree } from "./forest"
import type { Place } from "./route"
import { stateOf } from "./words"

/** `For` by key. Each snapshot has new objects, and an element that was made again would lose the focus. */
export function Each<Item extends object>(props: {
  readonly of: readonly Item[]
  readonly key: (item: Item) => string
  readonly children: (item: () => Item) => JSX.Element
}) {
  const items = createMemo(() => new Map(props.of.map((item) => [props.key(item), item])))
  return (
    <For each={[...items().keys()]}>
      {(key) => props.children(createMemo<Item>((last) => items().get(key) ?? last, items().get(key)!))}
    </For>
  )
}

/** What a part of the page is about. */
export interface Subject {
  readonly tree: Tree
  readonly status: Subagent.Status
}

/** Selects a session or a look back, or with neither goes back to the list. */
export function Link(props: { readonly to?: Place; readonly class?: string; readonly children: JSX.Element }) {
  const { route } = usePage()
  const click = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return
    event.preventDefault()
    route.go(props.to)
  }
  return (
    <a
      href={route.href(props.to)}
      class={props.class}
      aria-current={props.to && route.isAt(props.to) ? "page" : undefined}
      onClick={click}
    >
      {props.children}
    </a>
  )
}

export const toneOf = (status: Subagent.Status) =>
  status.orphanedShells && !alarming(kindOf(status)) ? "warning" : KINDS[kindOf(status)].tone

export const Icon = (props: { readonly status: Subagent.Status }) => (
  <span class={`icon ${toneOf(props.status)}`} aria-hidden="true">
    {KINDS[kindOf(props.status)].icon}
  </span>
)

export function State(props: Subject) {
  const { forest } = usePage()
  return <span class={`state ${toneOf(props.status)}`}>{stateOf(props.status, forest.now() - props.tree.at)}</span>
}

/** "1 stalled", "3 running" and so on. */
export const Tally = (props: { readonly of: readonly Subagent.Status[] }) => (
  <Index each={tally(props.of)}>{(each) => <span class={each().tone}>{each().text}</span>}</Index>
)

/** A child's text. It is set only when it changes, so a selection in it outlasts a reading. */
export function Text(props: { readonly text: string }) {
  const text = createMemo(() => props.text)
  return <pre>{lines(text()).join("\n")}</pre>
}

/** A box that scrolls. It opens at its end, and follows that while the person is there. */
export function Scroller(props: {
  readonly label: string
  /** It has grown when this changes. */
  readonly content: unknown
  /** It holds something else when this changes, and is then shown from the start if `fromStart` is set. */
  readonly page: unknown
  readonly fromStart?: boolean
  readonly children: JSX.Element
}) {
  const state = { following: true }
  const box = (
    <div
      class="scroller"
      role="group"
      tabindex="0"
      aria-label={props.label}
      onScroll={() => (state.following = box.scrollHeight - box.scrollTop - box.clientHeight < 8)}
    >
      {props.children}
    </div>
  ) as HTMLElement
  const page = createMemo(() => props.page)
  createEffect(
    on([page, () => props.content], ([current], before) => {
      if (current !== before?.[0]) state.following = !props.fromStart
      if (state.following || current !== before?.[0]) box.scrollTop = state.following ? box.scrollHeight : 0
    }),
  )
  return box
}
