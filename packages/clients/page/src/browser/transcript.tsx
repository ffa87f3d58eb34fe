/** @jsxImportSource solid-js */
import { createSignal, Index, Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { count } from "#view/text"
import type { Tree } from "./forest"
import { Scroller, Text } from "./parts"
import { createReading } from "./reading"
import { call } from "./rpc"
import { line } from "./words"

/** The server ends a page sooner, when it is full. One page is in the document at a time. */
const MESSAGES = 50

const labelOf = (block: Subagent.Block) =>
  line(block.label.replace(", full=true gives all", "").replaceAll(" | ", " · "))

/** A long input is raw JSON, and would push all else out of sight. */
const folds = (block: Subagent.Block) => block.label.startsWith("tool call") && (block.text?.length ?? 0) > 500

export function Transcript(props: { readonly tree: Tree; readonly status: Subagent.Status }) {
  const { sessionID } = props.status
  const [options, setOptions] = createSignal<{ query?: string; full?: boolean }>({})
  const [cursors, setCursors] = createSignal<readonly string[]>([])
  const change = (changed: ReturnType<typeof options>) => {
    setCursors([])
    setOptions({ ...options(), ...changed })
  }
  const page = createReading(
    () => {
      const { state, lastActivity, step, tool } = props.status
      const live = cursors().length === 0 && !options().query
      // A shell's output changes nothing in the record, so while a tool runs, each snapshot leads to a reading.
      return [options(), cursors(), live && [state, lastActivity, step?.chars, tool && props.tree.at]]
    },
    async (signal) => {
      const depth = cursors().length
      const input = { sessionID, ...options(), limit: MESSAGES, cursor: cursors().at(-1) }
      return { ...(await call("messages", input, { signal })), of: JSON.stringify(input), depth }
    },
  )
  // While a page loads, the one before it is still shown, and its cursor has been used already.
  const older = () => (page.value()?.depth === cursors().length ? page.value()?.cursor : undefined)
  const showOlder = () => {
    const cursor = older()
    if (cursor) setCursors([...cursors(), cursor])
  }

  return (
    <section aria-label="Transcript">
      <div class="bar">
        <h3 class="grow">Transcript</h3>
        <label class="check">
          <input type="checkbox" onChange={(event) => change({ full: event.currentTarget.checked })} />
          Whole outputs
        </label>
        <input
          type="search"
          aria-label="Search the transcript"
          placeholder="Search"
          onInput={(event) => change({ query: event.currentTarget.value.trim() || undefined })}
        />
      </div>
      <Show when={page.error()}>{(error) => <p class="error">{line(error())}</p>}</Show>
      <Show when={page.value()?.gaps}>
        {(gaps) => <p class="warning">{count(gaps(), "damaged message or deleted output")} could not be searched.</p>}
      </Show>
      <Scroller label="Messages" content={page.value()} page={page.value()?.of}>
        <Index
          each={page.value()?.blocks}
          fallback={
            <p class="muted">{page.value() && (options().query ? "Nothing contains that." : "No messages yet.")}</p>
          }
        >
          {(block) => (
            <article>
              <h4>
                {labelOf(block())}
                <time>{block().time && new Date(block().time ?? 0).toLocaleTimeString()}</time>
              </h4>
              <Show when={folds(block()) && !options().query} fallback={<Text text={block().text ?? ""} />}>
                <details>
                  <summary>{block().text?.length.toLocaleString("en")} characters</summary>
                  <Text text={block().text ?? ""} />
                </details>
              </Show>
            </article>
          )}
        </Index>
      </Scroller>
      <Show when={page.value()?.cursor || cursors().length > 0}>
        <div class="bar">
          <button aria-disabled={!older()} onClick={showOlder}>
            Older
          </button>
          <button aria-disabled={cursors().length === 0} onClick={() => setCursors(cursors().slice(0, -1))}>
            Newer
          </button>
        </div>
      </Show>
    </section>
  )
}
