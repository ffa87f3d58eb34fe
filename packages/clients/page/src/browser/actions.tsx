/** @jsxImportSource solid-js */
import { createSignal, For, Show } from "solid-js"
import { Dynamic } from "solid-js/web"
import type { Subagent } from "#api/subagent"
import {
  BY,
  deliveries,
  forkedReport,
  listed,
  report,
  retriedReport,
  sentReport,
  stoppedReport,
  stopWarning,
} from "#view/actions"
import { worktreeWarning } from "#view/changes"
import { descendants, isLive, unfinished } from "#view/family"
import { kindOf, remedyOf } from "#view/look"
import { count } from "#view/text"
import { usePage } from "./context"
import { Dialog } from "./dialog"
import type { Tree } from "./forest"
import { call } from "./rpc"
import { line, nameOf } from "./words"

interface Props {
  readonly tree: Tree
  readonly status: Subagent.Status
}

type Opened = Props & { readonly onClose: () => void }

const executes = (status: Subagent.Status) => isLive(status) && status.state !== "waiting"

/** A subagent's agents and models are those of its own location. */
async function prompting({ sessionID }: Subagent.Status, fields: FormData) {
  const [found] = (await call("find", { id: sessionID })).sessions
  const model = String(fields.get("model")).trim() || undefined
  return {
    input: { sessionID, prompt: String(fields.get("prompt")), model, ...BY },
    there: { directory: found?.directory },
  }
}

const Model = (props: { readonly status: Subagent.Status }) => (
  <label>
    Another model (optional)
    <input name="model" placeholder={props.status.model ?? "provider/model"} autocapitalize="off" />
  </label>
)

const Prompt = (props: { readonly status: Subagent.Status; readonly label: string; readonly text?: string }) => (
  <>
    <label>
      {props.label}
      <textarea name="prompt" rows="4" required autofocus value={props.text ?? ""} />
    </label>
    <Model status={props.status} />
  </>
)

/** Two subagents can have one title, so a confirmation gives the ID too. */
const Target = (props: Props) => (
  <p class="muted">
    <code>{props.status.sessionID}</code>
  </p>
)

function Send(props: Opened) {
  const { forest, tell } = usePage()
  const { question } = props.status
  const choices = executes(props.status) && !question ? deliveries(props.status) : []
  const submit = async (fields: FormData) => {
    const { input, there } = await prompting(props.status, fields)
    const delivery = choices.find((choice) => choice.value === fields.get("delivery"))?.value
    const sent = await call("send", { ...input, delivery }, there)
    return () => {
      tell(sentReport(nameOf(props.status), sent))
      forest.changed(props.tree.rootID)
    }
  }
  return (
    <Dialog
      title={`${question ? "Answer" : "Message"} ${nameOf(props.status)}`}
      verb="Send"
      submit={submit}
      onClose={props.onClose}
    >
      <Prompt status={props.status} label={question ? line(question.text, 2000) : "What should it do?"} />
      <Show when={choices.length > 0}>
        <fieldset>
          <legend>When should it read this?</legend>
          <For each={choices}>
            {(choice, index) => (
              <label class="check">
                <input type="radio" name="delivery" value={choice.value} checked={index() === 0} />
                {choice.title}
              </label>
            )}
          </For>
        </fieldset>
      </Show>
    </Dialog>
  )
}

function Retry(props: Opened) {
  const { forest, tell } = usePage()
  const submit = async (fields: FormData) => {
    const { input, there } = await prompting(props.status, fields)
    const sent = await call("retry", { sessionID: input.sessionID, model: input.model, ...BY }, there)
    return () => {
      tell(retriedReport(nameOf(props.status), sent))
      forest.changed(props.tree.rootID)
    }
  }
  return (
    <Dialog title={`Retry ${nameOf(props.status)}`} verb="Retry" submit={submit} onClose={props.onClose}>
      <p>It goes on now, from what it has written. A step that is under way is interrupted.</p>
      <Model status={props.status} />
    </Dialog>
  )
}

function Fork(props: Opened) {
  const { route, tell } = usePage()
  const submit = async (fields: FormData) => {
    const { input, there } = await prompting(props.status, fields)
    const forked = await call("fork", { ...input, replace: fields.has("stop") }, there)
    return () => {
      tell(forkedReport(nameOf(props.status), forked))
      route.go(forked.sessionID)
    }
  }
  return (
    <Dialog title={`Fork ${nameOf(props.status)}`} verb="Fork" submit={submit} onClose={props.onClose}>
      <p>The copy has the whole transcript and the half-written work. Its result goes to the same parent.</p>
      <Prompt
        status={props.status}
        label="What should the copy do?"
        text="Go on from where you stopped, and finish the task."
      />
      <Show when={unfinished(props.status)}>
        <label class="check">
          <input type="checkbox" name="stop" checked />
          Then stop the original, and all below it
        </label>
      </Show>
    </Dialog>
  )
}

function Stop(props: Opened) {
  const { forest, route, tell } = usePage()
  const { sessionID } = props.status
  const submit = async () => {
    const stopped = await call("cancel", { sessionIDs: [sessionID], ...BY })
    return () => {
      tell(stoppedReport(stopped))
      forest.changed(sessionID)
      route.go(sessionID)
    }
  }
  return (
    <Dialog title={`Stop ${nameOf(props.status)}?`} verb="Stop" destructive submit={submit} onClose={props.onClose}>
      <Target {...props} />
      <p>{stopWarning(props.tree.sessions, sessionID)}</p>
    </Dialog>
  )
}

function Remove(props: Opened) {
  const { forest, route, tell } = usePage()
  const below = () => descendants(props.tree.sessions, props.status.sessionID)
  const submit = async () => {
    const { status } = props
    const result = await call("remove", { sessionIDs: [status.sessionID], ...BY })
    const also = result.removed.length > 1 ? ` and ${count(result.removed.length - 1, "subagent")} below it` : ""
    const stopped = stoppedReport(result)
    const deleted = result.removed.length > 0 && `Deleted ${nameOf(status)}${also}.`
    return () => {
      tell(report(stopped.variant, deleted, stopped.message))
      forest.changed(status.rootSessionID)
      if (deleted) route.go(status.parentID)
    }
  }
  return (
    <Dialog title={`Delete ${nameOf(props.status)}?`} verb="Delete" destructive submit={submit} onClose={props.onClose}>
      <Target {...props} />
      <p>
        It is stopped, and its transcript and half-written work are deleted for good. Files that it wrote stay.{" "}
        {worktreeWarning([props.status, ...below()])}
      </p>
      <Show when={below().length > 0}>
        <p>
          This also deletes {count(below().length, "subagent")} below it: {listed(below().map(nameOf))}.
        </p>
      </Show>
    </Dialog>
  )
}

export function Actions(props: Props) {
  const { forest } = usePage()
  const [opened, setOpened] = createSignal<typeof Send>()
  const advised = () => {
    const { action } = remedyOf(props.status)
    return action && { replace: Fork, answer: Send, retry: Retry, switch: Retry, stop: Stop }[action]
  }
  const offline = () => forest.connection() === "lost" || forest.connection() === "signed_out"
  const Opener = (button: { readonly opens: typeof Send; readonly children: string }) => (
    <button
      classList={{ primary: advised() === button.opens }}
      disabled={offline()}
      onClick={() => setOpened(() => button.opens)}
    >
      {button.children}
    </button>
  )
  return (
    <div class="bar">
      <Show when={advised() === Retry || ["retrying", "failed", "interrupted"].includes(kindOf(props.status))}>
        <Opener opens={Retry}>Retry…</Opener>
      </Show>
      <Opener opens={Fork}>Fork…</Opener>
      <Opener opens={Send}>{props.status.question ? "Answer…" : "Message…"}</Opener>
      <Show when={[props.status, ...descendants(props.tree.sessions, props.status.sessionID)].some(unfinished)}>
        <Opener opens={Stop}>Stop…</Opener>
      </Show>
      <Opener opens={Remove}>Delete…</Opener>
      <Dynamic component={opened()} tree={props.tree} status={props.status} onClose={() => setOpened(undefined)} />
    </div>
  )
}
