import type { Plugin } from "@opencode/plugin/tui"
import { useTerminalDimensions } from "@opentui/solid"
import { createMemo, createSignal, Index, Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { clip, clipTitle } from "#view/clip"
import { unfinished } from "#view/family"
import { layout, type Row } from "#view/layout"
import { causeOf, costOf, isChecked, kindOf, KINDS, progressOf, tally, type Tone } from "#view/look"
import { dollars, dotted, plain } from "#view/text"
import type { Feed } from "./feed"
import { hints } from "./keys"

export interface Props {
  readonly context: Plugin.Context
  readonly feed: Feed
  readonly sessionID: string
}

interface Picks {
  readonly onPick: () => void
}

/** The sidebar's width, less its padding and its scroll bar. */
const WIDTH = 37

export const OLD = "out of date"

const titleOf = (status: Subagent.Status, width: number) => clipTitle(status.description ?? status.sessionID, width)

/** With no tone, that of ordinary text. */
export const colour = ({ theme }: Plugin.Context, tone?: Tone) =>
  tone === "muted" ? theme.text.muted : tone ? theme.text.feedback[tone].base : theme.text.base

const arrange = (props: Props, lines?: number) => layout(props.feed.sessions(), { parentID: props.sessionID, lines })

export function open(context: Plugin.Context, sessionID: string) {
  context.ui.dialog.clear()
  context.ui.router.navigate({ type: "session", sessionID })
}

/** Every descendant, as the options of a list. */
export const choices = (props: Props) =>
  arrange(props).rows.map(({ status, branch }) => ({
    value: status.sessionID,
    title: `${branch}${KINDS[kindOf(status)].icon} ${titleOf(status, 40)}`,
    description: status.agent && clip(status.agent, 20),
    footer: dotted(KINDS[kindOf(status)].word, dollars(costOf(status))),
  }))

export function Tree(props: Props & Picks) {
  const terminal = useTerminalDimensions()
  // The rest is left to the title, the footer and the sections below.
  const tree = createMemo(() => arrange(props, Math.max(6, Math.floor((terminal().height - 12) * 0.7))))
  const total = () => tree().rows.length + tree().hidden.length
  const cost = () =>
    props.feed.sessions().reduce((sum, each) => sum + (each.parentID === props.sessionID ? costOf(each) : 0), 0)
  const more = () => dotted(`+${tree().hidden.length} more`, ...tally(tree().hidden).map((part) => part.text))
  return (
    <Show when={total() > 0}>
      <box>
        <text fg={props.context.theme.text.base} selectable={false} onMouseUp={props.onPick}>
          <b>Subagents</b>
          <span style={{ fg: props.context.theme.text.muted }}> {dotted(`${total()}`, dollars(cost()))}</span>
          <Age {...props} />
        </text>
        <Index each={tree().rows}>{(row) => <Item context={props.context} feed={props.feed} row={row()} />}</Index>
        <Show when={tree().hidden.length > 0}>
          <text fg={props.context.theme.text.muted} selectable={false} onMouseUp={props.onPick}>
            {more()}
          </text>
        </Show>
        <box paddingTop={1}>
          <text fg={props.context.theme.text.muted} selectable={false} onMouseUp={props.onPick}>
            {hints(props.context, "open", props.feed.sessions().some(unfinished) ? "stopTree" : "send")}
          </text>
        </box>
      </box>
    </Show>
  )
}

function Age(props: Props) {
  return <span style={{ fg: colour(props.context, "warning") }}>{props.feed.old() ? ` · ${OLD}` : ""}</span>
}

function Item(props: Omit<Props, "sessionID"> & { readonly row: Row }) {
  const [hover, setHover] = createSignal(false)
  const theme = () => props.context.theme
  const status = () => props.row.status
  const kind = () => KINDS[kindOf(status())]
  const tone = () => colour(props.context, kind().tone)
  const room = () => WIDTH - props.row.trunk.length
  // A row that succeeded has only its tick, which leaves more room for the title.
  const ending = () =>
    kindOf(status()) === "succeeded" ? isChecked(status()) && "checked" : props.row.height === 1 && kind().word
  const aside = () => dotted(clip(status().agent ?? "", 10), ending(), dollars(costOf(status())))
  const title = () => titleOf(status(), room() - Bun.stringWidth(aside()) - 1)
  return (
    <box
      backgroundColor={hover() ? theme().background.raised.high : undefined}
      onMouseOver={() => setHover(true)}
      onMouseOut={() => setHover(false)}
      onMouseUp={() => open(props.context, status().sessionID)}
    >
      <box flexDirection="row">
        <text fg={theme().text.muted} flexGrow={1} wrapMode="none" selectable={false}>
          {props.row.branch}
          <span style={{ fg: tone() }}>{kind().icon} </span>
          <span style={{ fg: props.row.height > 1 ? theme().text.base : theme().text.muted, bold: props.row.urgent }}>
            {title()}
          </span>
        </text>
        <text fg={theme().text.muted} flexShrink={0} wrapMode="none" selectable={false}>
          {aside()}
        </text>
      </box>
      <Show when={props.row.height > 1}>
        <text fg={theme().text.muted} wrapMode="none" selectable={false}>
          {props.row.trunk}
          <span style={{ fg: props.row.urgent ? tone() : theme().text.muted }}>
            {clip(props.feed.describe(status()), room())}
          </span>
        </text>
      </Show>
      <Show when={props.row.height > 2}>
        <text fg={theme().text.muted} wrapMode="none" selectable={false}>
          {props.row.trunk}
          {clip(causeOf(status()) ?? progressOf(status()) ?? "", room())}
        </text>
      </Show>
    </box>
  )
}

/** What is wrong with the settings, for as long as it is. More than three would crowd out the session. */
export function Problems(props: Omit<Props, "sessionID">) {
  return (
    <Index
      each={props.feed
        .problems()
        .toSorted((a, b) => Number(b.refuses) - Number(a.refuses))
        .slice(0, 3)}
    >
      {(problem) => (
        <box paddingLeft={3} paddingBottom={1} flexShrink={0}>
          <text fg={colour(props.context, problem().refuses ? "error" : "warning")} wrapMode="word">
            {plain(problem().message)}
          </text>
        </box>
      )}
    </Index>
  )
}

/** One line in place of the tree, while something goes on or needs attention. */
export function Summary(props: Props & Picks) {
  const parts = createMemo(() => tally(arrange(props).rows.flatMap((row) => (row.height > 1 ? [row.status] : []))))
  return (
    <Show when={parts().length > 0}>
      <box paddingLeft={3} paddingBottom={1} flexShrink={0} onMouseUp={props.onPick}>
        <text fg={props.context.theme.text.muted} wrapMode="word" selectable={false}>
          /subagents
          <Age {...props} />
          <Index each={parts()}>
            {(part) => (
              <>
                {" · "}
                <span style={{ fg: colour(props.context, part().tone) }}>{part().text}</span>
              </>
            )}
          </Index>
        </text>
      </box>
    </Show>
  )
}
