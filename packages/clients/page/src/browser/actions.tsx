/** @jsxImportSource solid-js */
import { createUniqueId, For, Index, Show } from "solid-js"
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
import { unapplied, worktreeWarning } from "#view/changes"
import { descendants, isLive, unfinished } from "#view/family"
import { kindOf, remedyOf } from "#view/look"
import { GO_ON, otherModels } from "#view/needs"
import { count } from "#view/text"
import { usePage } from "./context"
import { Dialog, type Closing } from "./dialog"
import { models } from "./opencode"
import type { Subject } from "./parts"
import { createReading } from "./reading"
import { call, locationOf } from "./rpc"
import { line, nameOf } from "./words"

/** A dialog is about the subagent as it was when the person opened that. */
export type Opened = Subject & Closing

const executes = (status: Subagent.Status) => isLive(status) && status.state !== "waiting"

export async function retry(status: Subagent.Status, model?: string) {
  const { sessionID } = status
  return retriedReport(nameOf(status), await call("retry", { sessionID, model, ...BY }, await locationOf(sessionID)))
}

type Input<Name extends "send" | "fork"> = Omit<(typeof Subagent.Rpc.methods)[Name]["input"]["Type"], "sessionID">

export async function send(status: Subagent.Status, input: Input<"send">) {
  const { sessionID } = status
  return sentReport(nameOf(status), await call("send", { ...input, sessionID, ...BY }, await locationOf(sessionID)))
}

export async function fork(status: Subagent.Status, input: Input<"fork">) {
  const { sessionID } = status
  const forked = await call("fork", { ...input, sessionID, ...BY }, await locationOf(sessionID))
  return { ...forkedReport(nameOf(status), forked), next: forked.sessionID }
}

const prompting = (fields: FormData) => ({
  prompt: String(fields.get("prompt")),
  model: String(fields.get("model")).trim() || undefined,
})

/** The models that a subagent can go on with, the likeliest to work first. */
function createModels(status: Subagent.Status) {
  const { forest } = usePage()
  const working = forest
    .trees()
    .flatMap((tree) => tree.sessions)
    .flatMap((each) => (["running", "succeeded"].includes(kindOf(each)) && each.model) || [])
  return createReading(
    () => [],
    async () => otherModels(status, await models(await locationOf(status.sessionID)), working),
  )
}

function Model(props: { readonly status: Subagent.Status }) {
  const id = createUniqueId()
  const choices = createModels(props.status)
  return (
    <label>
      Another model (optional)
      <input name="model" list={id} placeholder={props.status.model ?? "provider/model"} autocapitalize="off" />
      <datalist id={id}>
        <For each={choices.value()}>{(model) => <option value={model} />}</For>
      </datalist>
    </label>
  )
}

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
const Target = (props: Subject) => (
  <p class="muted">
    <code>{props.status.sessionID}</code>
  </p>
)

export function Send(props: Opened) {
  const { status } = props
  const choices = executes(status) && !status.question ? deliveries(status) : []
  const { forest } = usePage()
  const submit = async (fields: FormData) => {
    const { question } = forest.statusOf(status.sessionID) ?? {}
    if (question && question.since !== status.question?.since)
      throw new Error(
        "Nothing was sent, because it has just asked a question, which this would answer. Read that first.",
      )
    const delivery = choices.find((choice) => choice.value === fields.get("delivery"))?.value
    return send(status, { ...prompting(fields), delivery })
  }
  return (
    <Dialog {...props} about={status.sessionID} title={`Message ${nameOf(status)}`} verb="Send" submit={submit}>
      <Prompt status={status} label="What should it do?" />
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

export function Switch(props: Opened) {
  const { status } = props
  const choices = createModels(status)
  return (
    <Dialog
      {...props}
      about={status.sessionID}
      title={`Another model for ${nameOf(status)}`}
      verb="Go on"
      focus="verb"
      ready={Boolean(choices.value()?.length)}
      submit={(fields) => retry(status, String(fields.get("model")))}
    >
      <p>{remedyOf(status).action === "switch" && remedyOf(status).person}</p>
      <label>
        It goes on from what it has written, with
        <select name="model">
          <For each={choices.value()}>
            {(model) => <option value={model}>{model === status.model ? `${model} (as before)` : model}</option>}
          </For>
        </select>
      </label>
      <p class="error">{line(choices.error() ?? (choices.value()?.length === 0 ? "No model is available." : ""))}</p>
    </Dialog>
  )
}

export function Fork(props: Opened) {
  const { status } = props
  const submit = (fields: FormData) => fork(status, { ...prompting(fields), replace: fields.has("stop") })
  return (
    <Dialog {...props} about={status.sessionID} title={`Fork ${nameOf(status)}`} verb="Fork" submit={submit}>
      <p>
        The copy has the whole transcript, the half-written work and the messages that wait. Its result goes to the same
        parent.
      </p>
      <Prompt status={status} label="What should the copy do?" text={GO_ON} />
      <Show when={unfinished(status)}>
        <label class="check">
          <input type="checkbox" name="stop" checked />
          Then stop the original, and all below it
        </label>
      </Show>
    </Dialog>
  )
}

export function Stop(props: Opened) {
  const { status, tree } = props
  const { sessionID } = status
  const commands = [status, ...descendants(tree.sessions, sessionID)].flatMap((each) => each.orphanedShells ?? [])
  const submit = async () => stoppedReport(await call("cancel", { sessionIDs: [sessionID], ...BY }))
  return (
    <Dialog {...props} about={sessionID} title={`Stop ${nameOf(status)}?`} verb="Stop" focus="exit" submit={submit}>
      <Target {...props} />
      <Index each={commands}>
        {(each) => (
          <p>
            This ends process {each().pid}: <code>{line(each().command)}</code>
          </p>
        )}
      </Index>
      <p>{stopWarning(tree.sessions, sessionID)}</p>
    </Dialog>
  )
}

export function Remove(props: Opened) {
  const { status } = props
  const { forest } = usePage()
  // What would be lost is shown as it is now: a subagent may go on working while the person reads.
  const current = () => forest.statusOf(status.sessionID) ?? status
  const below = () => descendants((forest.treeOf(status.sessionID) ?? props.tree).sessions, status.sessionID)
  const submit = async () => {
    const worktrees = unapplied([current(), ...below()])
    const result = await call("remove", { sessionIDs: [status.sessionID], worktrees, ...BY })
    const also = result.removed.length > 1 ? ` and ${count(result.removed.length - 1, "subagent")} below it` : ""
    const stopped = stoppedReport(result)
    const deleted = result.removed.length > 0 && `Deleted ${nameOf(status)}${also}.`
    return { ...report(stopped.variant, deleted, stopped.message), next: deleted ? status.parentID : undefined }
  }
  const title = `Delete ${nameOf(status)}?`
  return (
    <Dialog {...props} about={status.sessionID} title={title} verb="Delete" focus="exit" submit={submit}>
      <Target {...props} />
      <p>
        It is stopped, and its transcript and half-written work are deleted for good. Files that it wrote stay.{" "}
        {worktreeWarning([current(), ...below()])}
      </p>
      <Show when={below().length > 0}>
        <p>
          This also deletes {count(below().length, "subagent")} below it: {listed(below().map(nameOf))}.
        </p>
      </Show>
    </Dialog>
  )
}
