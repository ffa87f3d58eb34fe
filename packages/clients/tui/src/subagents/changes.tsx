import type { ScrollBoxRenderable } from "@opentui/core"
import { useTerminalDimensions } from "@opentui/solid"
import { createSignal, Index, Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { BY, report } from "#view/actions"
import {
  diffLines,
  groups,
  movedReport,
  OUTDATED,
  PARTIAL,
  sizeOf,
  stakes,
  toneOfLine,
  unchanged,
  tooLarge,
  type Verb,
} from "#view/changes"
import { clip } from "#view/clip"
import { unfinished } from "#view/family"
import { count, dotted } from "#view/text"
import { at, attempt, nameOf, rpc, tell, type Action } from "./actions"
import { dialogs } from "./dialog"
import { colour, type Props } from "./view"

/** The command prints a longer diff whole. */
const MAX_LINES = 2000

type Shown = Props & { readonly status: Subagent.Status; readonly changes: Subagent.Changes }

async function move(props: Shown, verb: Verb) {
  const dialog = dialogs(props.context)
  const { sessionID } = props.status
  const { certain, doubtful, large } = stakes(verb, props.changes.files)
  const title = `${verb === "undo" ? "Undo" : "Apply"} the changes of ${nameOf(props.status)}?`
  const stops = verb === "undo" && unfinished(props.status) && "It is stopped first."
  const message = [stops, tooLarge(large)].filter(Boolean).join(" ")
  props.context.ui.dialog.clear()
  // Only what would surprise is confirmed, since an undo and an apply take each other back.
  if (message && !(await dialog.confirm({ title, message }))) return
  const also =
    doubtful.length === 0 ||
    (await dialog.select({
      title: `Someone else may have changed ${count(doubtful.length, "file")} of these`,
      options: [
        { value: false, title: `Keep those, and undo ${count(certain.length, "other file")}` },
        { value: true, title: "Undo those too" },
      ],
    }))
  if (also === undefined) return
  const now = verb === "apply" ? await attempt(props, rpc(props).changes({ sessionID }, at(props))) : props.changes
  if (!now) return
  if (now.diff !== props.changes.diff) return tell(props, report("warning", OUTDATED))
  const choice = also ? { agreed: doubtful, keep: large } : { keep: [...large, ...doubtful] }
  const moved = await attempt(props, rpc(props)[verb]({ sessionID, ...choice, ...BY }, at(props)))
  if (moved) tell(props, movedReport(verb, moved))
}

function ChangesDialog(props: Shown) {
  const terminal = useTerminalDimensions()
  const [box, setBox] = createSignal<ScrollBoxRenderable>()
  const text = () => props.context.theme.text
  const height = () => Math.max(3, terminal().height - 12)
  const diff = diffLines(props.changes.diff)
  const verbs = (["undo", "apply"] as const).filter(
    (verb) => Object.values(stakes(verb, props.changes.files)).flat().length,
  )
  props.context.keymap.layer(() => ({
    mode: "modal",
    commands: [
      ...Object.entries({ up: -1, down: 1, pageup: -height(), pagedown: height() }).map(([bind, distance]) => ({
        bind,
        run: () => box()?.scrollBy(distance),
      })),
      ...verbs.map((verb) => ({ bind: verb.charAt(0), run: () => void move(props, verb) })),
    ],
  }))
  return (
    <box paddingLeft={2} paddingRight={2} paddingBottom={1} gap={1}>
      <text fg={text().base}>
        <b>Changes of {nameOf(props.status)}</b>
      </text>
      <scrollbox ref={setBox} height={height()}>
        <Index each={groups(props.changes.files)}>
          {(group) => (
            <box paddingBottom={1}>
              <text fg={text().feedback.warning.base}>{group().heading}</text>
              <text fg={text().base}>
                {group()
                  .files.map((file) => dotted(clip(file.path, 200), sizeOf(file)))
                  .join("\n")}
              </text>
            </box>
          )}
        </Index>
        <Show when={props.changes.partial}>
          <text fg={text().muted}>{PARTIAL}</text>
        </Show>
        <text fg={text().base} wrapMode="word">
          <Index each={diff.slice(0, MAX_LINES)}>
            {(line) => (
              <span
                style={{ fg: colour(props.context, toneOfLine(line())) }}
              >{`${line().replaceAll("\t", "  ")}\n`}</span>
            )}
          </Index>
        </text>
        <Show when={diff.length > MAX_LINES}>
          <text fg={text().muted}>For the rest: opencode-supervise subagent diff {props.status.sessionID}</text>
        </Show>
      </scrollbox>
      <text fg={text().muted} wrapMode="word">
        {dotted(...verbs.map((verb) => `${verb.charAt(0)} ${verb}`), "↑/↓ scroll", "esc close")}
      </text>
    </box>
  )
}

/** Shows a subagent's changed files and its diff, with a key each for undo and apply. */
export const review: Action = async (props, status) => {
  const changes = await attempt(props, rpc(props).changes({ sessionID: status.sessionID }, at(props)))
  if (!changes) return
  if (changes.files.length === 0)
    return tell(props, report("warning", unchanged(changes, nameOf(status)), !!changes.partial && PARTIAL))
  await dialogs(props.context).show(() => <ChangesDialog {...props} status={status} changes={changes} />)
}
