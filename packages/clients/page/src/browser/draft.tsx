/** @jsxImportSource solid-js */
import { createMemo, createSignal, Index, Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { joined, STALE, usual } from "#view/draft"
import { dotted } from "#view/text"
import { Scroller, Text } from "./parts"
import { createReading } from "./reading"
import { call } from "./rpc"
import { sheet, sheetCount } from "./sheets"
import { line } from "./words"

/** A draft is read whole, so a growing one is read again only when it has grown by about a twentieth. */
const growth = (chars: number) => (chars < 100_000 ? chars : `2^${Math.floor(Math.log2(chars) * 14)}`)

/** The parts, with the one that is most likely wanted first. */
function choices(parts: readonly Subagent.Part[]): Subagent.Part[] {
  const wanted = usual(parts)
  const first = joined(wanted)
  return first ? [first, ...parts.filter((part) => !wanted.includes(part))] : []
}

const KINDS: Record<Subagent.Part["kind"], string> = {
  file: "file",
  fragment: "a fragment, not a whole file",
  input: "the raw input of a call",
  text: "its answer",
  reasoning: "its reasoning",
}

const about = (part: Subagent.Part) =>
  dotted(
    line(part.path ?? part.tool ?? "", 120),
    KINDS[part.kind],
    `${part.content.length.toLocaleString("en")} characters`,
    part.stale && STALE,
  )

/** The model chose the path. Only its last name is used, and only for what is a whole file. */
function fileName(part: Subagent.Part) {
  const name = line(part.path?.split(/[\\/]/).at(-1) ?? "", 120)
  return part.kind === "file" && name ? name : `${name || "draft"}.${part.kind}.txt`
}

function download(part: Subagent.Part) {
  const href = URL.createObjectURL(new Blob([part.content], { type: "application/octet-stream" }))
  Object.assign(document.createElement("a"), { href, download: fileName(part) }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}

function Sheets(props: { readonly text: string }) {
  const [turned, setTurned] = createSignal<number>()
  const last = () => sheetCount(props.text) - 1
  const index = () => Math.min(turned() ?? last(), last())
  const Turn = (button: { readonly to?: number; readonly children: string }) => {
    const to = () => Math.max(0, Math.min(button.to ?? last(), last()))
    return (
      <button aria-disabled={to() === index()} onClick={() => setTurned(button.to === undefined ? undefined : to())}>
        {button.children}
      </button>
    )
  }
  return (
    <>
      <Scroller label="Draft" content={props.text} page={turned()} fromStart={turned() !== undefined}>
        <Text text={sheet(props.text, index())} />
      </Scroller>
      <Show when={last() > 0}>
        <div class="bar">
          <Turn to={0}>Start</Turn>
          <Turn to={index() - 1}>Earlier</Turn>
          <span class="muted">
            Page {index() + 1} of {last() + 1}
          </span>
          <Turn to={index() + 1}>Later</Turn>
          <Turn>End</Turn>
        </div>
      </Show>
    </>
  )
}

export function Draft(props: { readonly status: Subagent.Status }) {
  const { sessionID } = props.status
  const [picked, setPicked] = createSignal(0)
  const load = async (signal?: AbortSignal) => choices((await call("recover", { sessionID }, { signal })).parts)
  const draft = createReading(() => {
    const { state, step, lastActivity } = props.status
    return [state, state === "running" ? growth(step?.chars ?? 0) : lastActivity]
  }, load)
  const parts = () => draft.value() ?? []
  const part = createMemo(() => parts()[picked()] ?? parts()[0])

  /** What is on screen can be a little behind, but it is better than nothing when the server is gone. */
  const save = async (shown: Subagent.Part) => {
    const fresh = await load(AbortSignal.timeout(5000)).catch(() => [])
    download(fresh.find((each) => each.kind === shown.kind && each.content.startsWith(shown.content)) ?? shown)
  }

  const note = () => {
    if (props.status.outcome === "succeeded") return "It finished later. This is from a step that was cut."
    return props.status.state === "running" && !props.status.step?.writing && "This is from an earlier step."
  }

  return (
    <Show
      when={part()}
      fallback={<p class="muted">{draft.error() ?? (draft.value() && "Nothing is half-written.")}</p>}
    >
      {(part) => (
        <section aria-label="Half-written work">
          <div class="bar">
            <h3>Half-written work</h3>
            <Show when={parts().length > 1} fallback={<span class="muted grow">{about(part())}</span>}>
              <select class="grow" aria-label="Part" onChange={(event) => setPicked(event.currentTarget.selectedIndex)}>
                <Index each={parts()}>{(each) => <option selected={each() === part()}>{about(each())}</option>}</Index>
              </select>
            </Show>
            <button onClick={() => save(part())}>Save as a file</button>
          </div>
          <Show when={note()}>
            <p class="muted">{note()}</p>
          </Show>
          <Show when={picked() + 1} keyed>
            <Sheets text={part().content} />
          </Show>
        </section>
      )}
    </Show>
  )
}
