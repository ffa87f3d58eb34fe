import type { Plugin } from "@opencode/plugin/tui"
import type { ScrollBoxRenderable } from "@opentui/core"
import { useTerminalDimensions } from "@opentui/solid"
import { createEffect, createMemo, createSignal, Index, on, onCleanup, Show } from "solid-js"
import { Subagent } from "#api/subagent"
import { summary } from "#view/changes"
import { clip, quote } from "#view/clip"
import { fullest, STALE } from "#view/draft"
import { causeOf, checkOf, kindOf, remedyOf } from "#view/look"
import { count, dotted, lines } from "#view/text"
import type { Feed } from "./feed"
import { hints } from "./keys"

interface Props {
  readonly context: Plugin.Context
  readonly status: Subagent.Status
}

/** The pause between two readings of a tool's input, which is not on the event stream. */
const PAUSE_MS = 1000

const heading = (part: Subagent.Part) =>
  dotted(
    clip(`${part.tool ?? part.kind} ${part.path ?? ""}`, 60),
    part.kind === "fragment" && "a fragment",
    count(part.content.trimEnd().split("\n").length, "line"),
    part.stale && STALE,
  )

/** The last piece of work of a subagent that is writing a call, or that did not get to its end. */
function createDraft(props: Props & { readonly feed: Feed }) {
  const [part, setPart] = createSignal<Subagent.Part>()
  const phase = createMemo(() => {
    const { state, outcome } = props.status
    if (state === "running") return props.feed.writesCall(props.status) ? "writing" : undefined
    return state === "waiting" || (state === "idle" && outcome === "succeeded") ? undefined : state
  })
  const childID = createMemo(() => props.status.sessionID)
  createEffect(
    on([childID, phase], ([sessionID, current]) => {
      if (!current) return setPart(undefined)
      const closed = new AbortController()
      const load = async () => {
        const location = props.context.data.session.get(sessionID)?.location
        const draft = await props.context.client
          .rpc(Subagent.Rpc)
          .recover({ sessionID }, { location, signal: closed.signal })
          .catch(() => undefined)
        if (closed.signal.aborted) return
        const last = draft?.parts.findLast((each) => each.kind !== "reasoning")
        if (draft) setPart(last && fullest(draft.parts, last))
        if (!draft || current === "writing") setTimeout(load, PAUSE_MS).unref()
      }
      onCleanup(() => closed.abort())
      void load()
    }),
  )
  return part
}

/** Below the transcript of an opened subagent: its state, the end of its draft, and the keys. */
export function Opened(props: Props & { readonly feed: Feed }) {
  const terminal = useTerminalDimensions()
  const part = createDraft(props)
  const text = () => props.context.theme.text
  // Wrapped here, so that the end of one long line is on screen too.
  const tail = (content: string) =>
    lines(
      content
        .trimEnd()
        .slice(-4000)
        .replace(/^\p{Surrogate}/u, ""),
    )
      .flatMap((line) => line.match(new RegExp(`.{1,${Math.max(10, terminal().width - 8)}}`, "gu")) ?? [""])
      .slice(-Math.max(1, Math.floor(terminal().height / 5)))
  return (
    <box paddingLeft={3} paddingBottom={1} flexShrink={0}>
      <Show when={part()}>
        {(shown) => (
          <box paddingBottom={1}>
            <text fg={text().feedback.warning.base}>{dotted("Draft", heading(shown()))}</text>
            <text fg={text().base} wrapMode="none">
              {tail(shown().content).join("\n")}
            </text>
          </box>
        )}
      </Show>
      <text fg={text().muted} wrapMode="word" selectable={false}>
        {dotted(
          props.feed.describe(props.status),
          checkOf(props.status) && clip(checkOf(props.status) ?? "", 80),
          kindOf(props.status) === "unchecked" && clip(causeOf(props.status) ?? "", 200),
          summary(props.status),
          hints(props.context, "draft", "send", "fork", "stop"),
          ["retry", "switch"].includes(remedyOf(props.status).action ?? "") && hints(props.context, "retry"),
          props.status.changes && hints(props.context, "changes"),
        )}
      </text>
    </box>
  )
}

/** The whole draft, as it was when it was asked for. */
export function DraftDialog(props: Props & { readonly parts: readonly Subagent.Part[] }) {
  const terminal = useTerminalDimensions()
  const [box, setBox] = createSignal<ScrollBoxRenderable>()
  const text = () => props.context.theme.text
  const height = () => Math.max(3, terminal().height - 12)
  props.context.keymap.layer(() => ({
    mode: "modal",
    commands: [
      ...Object.entries({ up: -1, down: 1, pageup: -height(), pagedown: height() }).map(([bind, distance]) => ({
        bind,
        run: () => box()?.scrollBy(distance),
      })),
      { bind: "home", run: () => box()?.scrollTo(0) },
      { bind: "end", run: () => box()?.scrollTo(Infinity) },
    ],
  }))
  return (
    <box paddingLeft={2} paddingRight={2} paddingBottom={1} gap={1}>
      <text fg={text().base}>
        <b>Draft of {quote(props.status.description ?? props.status.sessionID)}</b>
      </text>
      <scrollbox ref={setBox} height={height()}>
        <Index each={props.parts}>
          {(part) => (
            <box paddingBottom={1}>
              <text fg={text().feedback.warning.base}>{heading(part())}</text>
              <text fg={part().kind === "reasoning" ? text().muted : text().base} wrapMode="word">
                {lines(part().content.trimEnd()).join("\n")}
              </text>
            </box>
          )}
        </Index>
      </scrollbox>
      <text fg={text().muted} wrapMode="word">
        ↑/↓ scroll · esc close · to save it: opencode-supervise subagent recover {props.status.sessionID} --out FILE
      </text>
    </box>
  )
}
