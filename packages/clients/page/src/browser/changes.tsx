/** @jsxImportSource solid-js */
import { createMemo, createSignal, For, Index, Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { BY } from "#view/actions"
import {
  diffLines,
  groups,
  movedReport,
  OUTDATED,
  PARTIAL,
  sizeOf,
  stakes,
  toneOfLine,
  tooLarge,
  type Verb,
} from "#view/changes"
import { descendants, unfinished } from "#view/family"
import { count } from "#view/text"
import { Dialog } from "./dialog"
import type { Tree } from "./forest"
import { Scroller } from "./parts"
import { createReading } from "./reading"
import { call } from "./rpc"
import { line, nameOf } from "./words"

/** The command prints a longer diff whole. */
const MAX_LINES = 3000

const TITLES = { undo: "Undo", apply: "Apply" }

interface Props {
  readonly tree: Tree
  readonly status: Subagent.Status
}

/** The files are those that were on screen when it opened, so nothing that the person has not seen is agreed to. */
function Confirm(
  props: Props & { readonly verb: Verb; readonly changes: Subagent.Changes; readonly onClose: () => void },
) {
  const { verb } = props
  const { sessionID } = props.status
  const { files, diff } = props.changes
  const { certain, doubtful, large } = stakes(verb, files)
  const submit = async (fields: FormData) => {
    if (verb === "apply" && (await call("changes", { sessionID })).diff !== diff) throw new Error(OUTDATED)
    const agreed = doubtful.filter((_, index) => fields.has(`file-${index}`))
    const keep = [...large, ...doubtful.filter((path) => !agreed.includes(path))]
    return movedReport(verb, await call(verb, { sessionID, agreed, keep, ...BY }))
  }
  const title = `${TITLES[verb]} the changes of ${nameOf(props.status)}?`
  return (
    <Dialog about={sessionID} title={title} verb={TITLES[verb]} submit={submit} onClose={props.onClose}>
      <p>
        This changes {count(certain.length, "file")}, and keeps what others did to them. On a conflict it changes none.{" "}
        {verb === "undo" && unfinished(props.status) && "The subagent is stopped first."} {tooLarge(large)}
      </p>
      <Show when={doubtful.length > 0}>
        <fieldset>
          <legend>These changed while its commands ran, perhaps by someone else. Tick those to undo too.</legend>
          <For each={doubtful}>
            {(path, index) => (
              <label class="check">
                <input type="checkbox" name={`file-${index()}`} />
                {line(path)}
              </label>
            )}
          </For>
        </fieldset>
      </Show>
    </Dialog>
  )
}

/** The files that a subagent and those below it changed, with their diff. */
export function Changes(props: Props) {
  const { sessionID } = props.status
  const [opened, setOpened] = createSignal<Verb>()
  const stamps = () =>
    [props.status, ...descendants(props.tree.sessions, sessionID)].flatMap(({ changes, worktree, state }) =>
      changes ? [[changes, worktree, state]] : [],
    )
  const reading = createReading(
    () => [stamps(), opened()],
    async (signal) => (stamps().length > 0 ? call("changes", { sessionID }, { signal }) : undefined),
  )
  const files = () => reading.value()?.files ?? []
  const diff = createMemo(() => diffLines(reading.value()?.diff))
  const verbs = () => (["undo", "apply"] as const).filter((verb) => Object.values(stakes(verb, files())).flat().length)
  return (
    <Show when={files().length > 0}>
      <section aria-label="Changed files">
        <div class="bar">
          <h3 class="grow">Changed files</h3>
          <For each={verbs()}>{(verb) => <button onClick={() => setOpened(verb)}>{TITLES[verb]}…</button>}</For>
        </div>
        <Index each={groups(files())}>
          {(group) => (
            <>
              <p class="muted">{group().heading}</p>
              <ul>
                <Index each={group().files}>
                  {(file) => (
                    <li>
                      <code>{line(file().path)}</code> <span class="muted">{sizeOf(file())}</span>
                    </li>
                  )}
                </Index>
              </ul>
            </>
          )}
        </Index>
        <Show when={reading.value()?.partial}>
          <p class="muted">{PARTIAL}</p>
        </Show>
        <Scroller label="Diff" content={undefined} page={undefined} fromStart>
          <pre>
            <Index each={diff().slice(0, MAX_LINES)}>
              {(each) => <span class={toneOfLine(each())}>{`${each()}\n`}</span>}
            </Index>
          </pre>
        </Scroller>
        <Show when={diff().length > MAX_LINES}>
          <p class="muted">
            For the rest, run <code>opencode-supervise subagent diff {sessionID}</code>
          </p>
        </Show>
        <Show when={opened()} keyed>
          {(verb) => <Confirm {...props} verb={verb} changes={reading.value()!} onClose={() => setOpened(undefined)} />}
        </Show>
      </section>
    </Show>
  )
}
