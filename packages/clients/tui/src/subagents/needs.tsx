import { useTerminalDimensions } from "@opentui/solid"
import { createMemo, createSignal, Index, onCleanup, Show } from "solid-js"
import type { Action } from "#api/advice"
import { clip, clipTitle } from "#view/clip"
import { describe, kindOf, KINDS, remedyOf } from "#view/look"
import { ACTIONS, needsHeading, type Need } from "#view/needs"
import { dotted } from "#view/text"
import { attempt, cancel, dismiss, goOn, replace, switchModel, tell, type Remedy } from "./actions"
import { answer } from "./answer"
import { dialogs } from "./dialog"
import { keyOf } from "./keys"
import type { Project } from "./project"
import { createRows, type Row, type Rows } from "./rows"
import { colour, OLD, open, type Props } from "./view"

type Shared = Omit<Props, "sessionID"> & { readonly project: Project }

const REMEDIES: Record<Action, Remedy> = { answer, retry: goOn, switch: switchModel, replace, stop: cancel }

/** The keys of a row beside Enter, which is for the remedy that fits. */
const OTHERS = [
  { bind: "r", word: "retry", remedy: goOn, fits: ({ action }: Need) => action !== "answer" },
  { bind: "m", word: "model", remedy: switchModel, fits: ({ action }: Need) => action !== "answer" },
  { bind: "f", word: "fork", remedy: replace, fits: ({ action }: Need) => action !== "answer" },
  { bind: "s", word: "stop", remedy: cancel, fits: ({ status }: Need) => status.state !== "idle" },
  { bind: "x", word: "dismiss", remedy: dismiss, fits: ({ status }: Need) => status.state === "idle" },
]

/** The lines of the dialog that are not rows, with its margins. */
const FRAME = 13

/** Opens the list of what needs a person. It comes back after each dialog that a remedy puts in its place. */
export function showNeeds(shared: Shared) {
  const { context, feed, project } = shared
  const rows = createRows(project.needs)
  const show = () => void dialogs(context).show(() => <List {...shared} rows={rows} onRemedy={apply} />)

  async function apply(remedy: Remedy) {
    const row = rows.take()
    if (!row) return
    const props = { context, feed, sessionID: row.need.status.rootSessionID }
    const choosing = remedy(props, row.need.status)
    const call = await choosing
    if (choosing instanceof Promise) show()
    if (!call) row.goBack()
    const told = call && row.stillNeeded() ? await attempt(props, call()) : undefined
    if (told && told.variant !== "success") tell(props, told)
    if (told && told.variant !== "error") row.done(told)
    else row.reopen()
    // The end of a leftover command sends no event.
    project.refresh()
    feed.refresh()
  }

  project.refresh()
  show()
}

function List(props: Shared & { readonly rows: Rows; readonly onRemedy: (remedy: Remedy) => Promise<void> }) {
  const { context, project, rows } = props
  const terminal = useTerminalDimensions()
  const [now, setNow] = createSignal(performance.now())
  const timer = setInterval(() => setNow(performance.now()), 1000)
  onCleanup(() => clearInterval(timer))

  const all = createMemo(rows.all)
  const width = () => Math.min(116, terminal().width - 2) - 4
  const room = () => Math.max(1, Math.floor((terminal().height - FRAME) / 2))
  const first = createMemo(
    (before: number) => Math.max(0, Math.min(before, rows.cursor()), rows.cursor() - room() + 1),
    0,
  )
  const need = () => (rows.selected()?.open ? rows.selected()?.need : undefined)
  const others = (of = need()) => OTHERS.filter(({ fits }) => of && fits(of))
  const advice = (of = need()) => of && remedyOf(of.status).action === of.action && remedyOf(of.status).person
  const severalTrees = () =>
    new Set(
      all()
        .map((row) => row.need.status.rootSessionID)
        .concat(props.feed.sessions()[0]?.rootSessionID ?? []),
    ).size > 1

  const move = (bind: string, distance: () => number) => ({ bind, run: () => rows.moveTo(rows.cursor() + distance()) })
  const onNeed = (bind: string, choose: (of: Need) => Remedy | false) => ({
    bind,
    run() {
      const of = need()
      const remedy = of && choose(of)
      if (remedy) void props.onRemedy(remedy)
    },
  })
  context.keymap.layer(() => ({
    mode: "modal",
    commands: [
      move("up,k", () => -1),
      move("down,j", () => 1),
      move("pageup", () => -room()),
      move("pagedown", room),
      onNeed("return", ({ action }) => REMEDIES[action]),
      ...OTHERS.map(({ bind, remedy, fits }) => onNeed(bind, (of) => fits(of) && remedy)),
      {
        bind: "o",
        run() {
          const row = rows.selected()
          if (row) open(context, row.need.status.sessionID)
        },
      },
    ],
  }))

  function Item(item: { readonly row: Row; readonly index: number }) {
    const status = () => item.row.need.status
    const kind = () => KINDS[item.row.open ? kindOf(status()) : item.row.told ? "succeeded" : "idle"]
    const selected = () => item.index === rows.cursor()
    const label = () => (item.row.open ? `${selected() ? "enter " : ""}${ACTIONS[item.row.need.action].label}` : "")
    const title = () => clipTitle(status().description ?? status().sessionID, width() - 36)
    const tree = () => {
      const left = width() - 36 - Bun.stringWidth(title())
      const root = severalTrees() && project.titleOf(status().rootSessionID)
      return root && left > 8 ? clip(`in ${root}`, left - 1) : ""
    }
    const detail = () => {
      if (!item.row.open) return item.row.told?.message ?? "It needs nothing more here."
      return dotted(describe(status(), Math.max(0, now() - (project.at() ?? 0))), item.row.need.cause)
    }
    return (
      <box
        backgroundColor={selected() ? context.theme.background.raised.high : undefined}
        onMouseUp={() => rows.moveTo(item.index)}
      >
        <box flexDirection="row">
          <text
            fg={colour(context, item.row.open ? undefined : "muted")}
            flexGrow={1}
            wrapMode="none"
            selectable={false}
          >
            {selected() ? "› " : "  "}
            <span style={{ fg: colour(context, kind().tone) }}>{kind().icon} </span>
            <span style={{ bold: item.row.open }}>{title()}</span>
            <span style={{ fg: colour(context, "muted") }}> {tree()}</span>
          </text>
          <text
            fg={colour(context, selected() ? undefined : "muted")}
            flexShrink={0}
            wrapMode="none"
            selectable={false}
          >
            {label()}
          </text>
        </box>
        <text fg={colour(context, "muted")} wrapMode="none" selectable={false}>
          {`    ${clip(detail(), width() - 4)}`}
        </text>
      </box>
    )
  }

  return (
    <box paddingLeft={2} paddingRight={2} paddingBottom={1} gap={1}>
      <text fg={colour(context)}>
        <b>{project.at() === undefined ? "Loading…" : needsHeading(project.needs().length)}</b>
        <span style={{ fg: colour(context, "muted") }}>
          {all().length > room() ? ` · row ${rows.cursor() + 1} of ${all().length}` : ""}
        </span>
        <span style={{ fg: colour(context, "warning") }}>{project.old() ? ` · ${OLD}` : ""}</span>
      </text>
      <Show when={all().length > 0}>
        <box>
          <Index each={all().slice(first(), first() + room())}>
            {(row, index) => <Item row={row()} index={first() + index} />}
          </Index>
        </box>
        <text fg={colour(context)} height={Math.ceil(190 / width())} wrapMode="word">
          {advice() || ""}
        </text>
      </Show>
      <text fg={colour(context, "muted")} wrapMode="word">
        {dotted(
          ...others().map(({ bind, word }) => `${bind} ${word}`),
          rows.selected() && "o open",
          all().length > 1 && "↑/↓ move",
          "esc close",
        )}
      </text>
    </box>
  )
}

/** How many of the project's subagents need a person, while any does. */
export function Count(props: Shared & { readonly paddingLeft?: number }) {
  const amount = () => props.project.needs().length
  return (
    <Show when={amount() > 0}>
      <box paddingLeft={props.paddingLeft} flexShrink={0} onMouseUp={() => showNeeds(props)}>
        <text fg={colour(props.context, "warning")} wrapMode="word" selectable={false}>
          <b>{needsHeading(amount())}</b>
          <span style={{ fg: colour(props.context, "muted") }}> · {keyOf(props.context, "needs") ?? "/needs"}</span>
        </text>
      </box>
    </Show>
  )
}
