import { Subagent } from "#api/subagent"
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
  type Report,
} from "#view/actions"
import { clip, quote } from "#view/clip"
import { descendants, unfinished } from "#view/family"
import { count } from "#view/text"
import { DraftDialog } from "./draft"
import type { Props } from "./view"

export type Action = (props: Props, status: Subagent.Status) => Promise<void>

export const nameOf = (status: Subagent.Status) => quote(status.description ?? status.sessionID, 36)

export const rpc = ({ context }: Props) => context.client.rpc(Subagent.Rpc)

/** A subagent's agents and models are those of its own location. */
export const at = ({ context, sessionID }: Props, childID = sessionID) => ({
  location: (context.data.session.get(childID) ?? context.data.session.get(sessionID))?.location,
})

export const tell = ({ context }: Props, told: Report) => context.ui.toast.show(told)

/** Gives undefined for a call that failed, and shows why. */
export const attempt = <Result,>(props: Props, call: Promise<Result>) =>
  call.catch((error) => void tell(props, report("error", String(error?.message ?? error))))

/** Asks for a text and uses it. If that fails, it asks again with the text still there. */
async function compose(
  props: Props,
  dialog: {
    readonly title: string
    readonly description?: string
    readonly placeholder: string
    readonly value?: string
  },
  use: (text: string) => Promise<boolean>,
): Promise<void> {
  const value = await props.context.ui.dialog.prompt(dialog)
  if (value?.trim() && !(await use(value))) return compose(props, { ...dialog, value }, use)
}

export const read: Action = async (props, status) => {
  const { sessionID } = status
  const draft = await attempt(props, rpc(props).recover({ sessionID }, at(props, sessionID)))
  if (!draft) return
  if (draft.parts.length === 0) return tell(props, report("warning", `${nameOf(status)} has nothing half-written.`))
  props.context.ui.dialog.show(() => <DraftDialog context={props.context} status={status} parts={draft.parts} />)
  props.context.ui.dialog.set({ size: "xlarge", centered: true })
}

function chooseDelivery(props: Props, sessionID: string) {
  const status = props.feed.sessions().find((each) => each.sessionID === sessionID)
  if (!status || status.question || props.context.data.session.status(sessionID) !== "running") return "steer"
  return props.context.ui.dialog.select<Subagent.Delivery>({
    title: "When should it read this?",
    options: deliveries(status),
  })
}

const sendDialog = (status: Subagent.Status) =>
  status.question
    ? { title: `Answer ${nameOf(status)}`, description: clip(status.question.text, 600), placeholder: "Your answer" }
    : { title: `Message ${nameOf(status)}`, placeholder: "What should it do?" }

export const send: Action = (props, status) =>
  compose(props, sendDialog(status), async (prompt) => {
    const { sessionID } = status
    const delivery = await chooseDelivery(props, sessionID)
    if (!delivery) return false
    const sent = await attempt(props, rpc(props).send({ sessionID, prompt, delivery, ...BY }, at(props, sessionID)))
    if (!sent) return false
    tell(props, sentReport(nameOf(status), sent))
    return true
  })

export const retry: Action = async (props, status) => {
  const { sessionID } = status
  const sent = await attempt(props, rpc(props).retry({ sessionID, ...BY }, at(props, sessionID)))
  if (sent) tell(props, retriedReport(nameOf(status), sent))
}

export const fork: Action = (props, status) =>
  compose(props, { title: `Fork ${nameOf(status)}`, placeholder: "What should the copy do?" }, async (prompt) => {
    const { sessionID } = status
    const replace =
      unfinished(status) &&
      (await props.context.ui.dialog.select({
        title: "What about the original?",
        options: [
          { value: true, title: "Stop it: the copy replaces it" },
          { value: false, title: "Let both go on" },
        ],
      }))
    if (replace === undefined) return false
    const forked = await attempt(props, rpc(props).fork({ sessionID, prompt, replace, ...BY }, at(props, sessionID)))
    if (!forked) return false
    tell(props, forkedReport(nameOf(status), forked))
    return true
  })

const confirm = ({ context }: Props, title: string, ...sentences: (string | false)[]) =>
  context.ui.dialog.confirm({ title, message: sentences.filter(Boolean).join(" "), label: { confirm: "Stop" } })

export const stop: Action = async (props, status) => {
  if (!(await confirm(props, `Stop ${nameOf(status)}?`, stopWarning(props.feed.sessions(), status.sessionID)))) return
  const call = rpc(props).cancel({ sessionIDs: [status.sessionID], ...BY }, at(props, status.sessionID))
  const stopped = await attempt(props, call)
  if (stopped) tell(props, stoppedReport(stopped))
}

/** Stops the root too, which would otherwise go on to start more. */
export async function stopTree(props: Props) {
  const { context, feed, sessionID } = props
  const working = feed.sessions().filter(unfinished)
  if (working.length === 0) return tell(props, report("warning", "No subagent is working."))
  const confirmed = await confirm(
    props,
    "Stop the whole tree?",
    `This interrupts ${quote(context.data.session.get(sessionID)?.title ?? sessionID, 36)} and stops`,
    `${count(working.length, "subagent")}: ${listed(working.map(nameOf))}.`,
    "What they wrote stays readable.",
  )
  if (!confirmed) return
  const all = async () => {
    await context.client.session.interrupt({ sessionID })
    // More may have started while the dialog was open.
    const { sessions } = await rpc(props).snapshot({ sessionID }, at(props))
    const sessionIDs = sessions
      .filter(
        (each) => each.parentID === sessionID && [each, ...descendants(sessions, each.sessionID)].some(unfinished),
      )
      .map((each) => each.sessionID)
    return rpc(props).cancel({ sessionIDs, ...BY }, at(props))
  }
  const stopped = await attempt(props, all())
  if (stopped) tell(props, stoppedReport(stopped))
}
