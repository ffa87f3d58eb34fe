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
import { remedyOf } from "#view/look"
import { GO_ON, otherModels } from "#view/needs"
import { count, plain } from "#view/text"
import { dialogs } from "./dialog"
import { DraftDialog } from "./draft"
import type { Props } from "./view"

export type Action = (props: Props, status: Subagent.Status) => Promise<void>

/** What the person has chosen to do. It gives what to tell them of it. */
export type Call = () => Promise<Report | undefined>

/** One that opens a dialog first gives a promise, which has no call if the person goes back. */
export type Remedy = (props: Props, status: Subagent.Status) => Call | Promise<Call | undefined>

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

export async function perform(props: Props, choosing: ReturnType<Remedy>) {
  const call = await choosing
  const told = call && (await attempt(props, call()))
  if (told) tell(props, told)
}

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
  const value = await dialogs(props.context).prompt(dialog)
  if (value?.trim() && !(await use(value))) return compose(props, { ...dialog, value }, use)
}

export const read: Action = async (props, status) => {
  const { sessionID } = status
  const draft = await attempt(props, rpc(props).recover({ sessionID }, at(props, sessionID)))
  if (!draft) return
  if (draft.parts.length === 0) return tell(props, report("warning", `${nameOf(status)} has nothing half-written.`))
  await dialogs(props.context).show(() => <DraftDialog context={props.context} status={status} parts={draft.parts} />)
}

function chooseModel(props: Props, status: Subagent.Status) {
  const { data } = props.context
  const named = ({ providerID, id }: { providerID: string; id: string }) => `${providerID}/${id}`
  const known = data.location.model.list(at(props, status.sessionID).location) ?? data.location.model.list() ?? []
  const models = known.filter((model) => model.enabled).map(named)
  const chosen = props.context.ui.model.current()
  const working = [
    ...(chosen ? [named({ ...chosen, id: chosen.modelID })] : []),
    ...props.feed.sessions().flatMap((each) => (each.state === "running" && each.model) || []),
  ]
  const note = (model: string) => (model === status.model ? "its own" : working.includes(model) ? "in use" : undefined)
  return dialogs(props.context).select({
    title: `Go on with ${nameOf(status)} on`,
    options: otherModels(status, models, working).map((value) => ({ value, title: plain(value), footer: note(value) })),
  })
}

/** Its provider is the trouble, so it may get no further on the same model. */
const needsModel = (status: Subagent.Status) => remedyOf(status).action === "switch"

/** When a message is read, and by which model. Undefined if the person goes back. */
async function chooseDelivery(props: Props, sessionID: string) {
  const status = props.feed.sessions().find((each) => each.sessionID === sessionID)
  if (!status || status.question) return { delivery: "steer" as const }
  const runs = props.context.data.session.status(sessionID) === "running"
  const delivery = runs
    ? await dialogs(props.context).select<Subagent.Delivery>({
        title: "When should it read this?",
        options: deliveries(status),
      })
    : "steer"
  if (!needsModel(status) || (runs && delivery !== "interrupt")) return delivery && { delivery }
  const model = await chooseModel(props, status)
  return model ? { delivery, model } : undefined
}

/** A long question comes after its background, so its end is shown too. */
const shortened = (text: string) =>
  text.length > 800
    ? `${clip(text, 200)} [its notice has the rest] …${clip(text.slice(-600).toWellFormed(), 1200)}`
    : plain(text)

const sendDialog = (status: Subagent.Status) =>
  status.question
    ? { title: `Answer ${nameOf(status)}`, description: shortened(status.question.text), placeholder: "Your answer" }
    : { title: `Message ${nameOf(status)}`, placeholder: "What should it do?" }

export const send = (props: Props, status: Subagent.Status, value?: string): Promise<void> =>
  compose(props, { ...sendDialog(status), value }, async (prompt) => {
    const { sessionID } = status
    // Any message answers the question that is open when it arrives.
    const now = props.feed.sessions().find((each) => each.sessionID === sessionID) ?? status
    if (now.question?.since !== status.question?.since) {
      const why = now.question ? "it has a new question" : "its question has been answered meanwhile"
      tell(props, report("warning", `Nothing was sent, because ${why}.`))
      return send(props, now, prompt).then(() => true)
    }
    const how = await chooseDelivery(props, sessionID)
    if (!how) return false
    const sent = await attempt(props, rpc(props).send({ sessionID, prompt, ...how, ...BY }, at(props, sessionID)))
    if (!sent) return false
    tell(props, sentReport(nameOf(status), sent))
    return true
  })

export const goOn =
  (props: Props, status: Subagent.Status, model?: string): Call =>
  async () => {
    const { sessionID } = status
    return retriedReport(nameOf(status), await rpc(props).retry({ sessionID, model, ...BY }, at(props, sessionID)))
  }

export const switchModel: Remedy = async (props, status) => {
  const model = await chooseModel(props, status)
  return model ? goOn(props, status, model) : undefined
}

export const retry: Action = (props, status) => perform(props, (needsModel(status) ? switchModel : goOn)(props, status))

export const replace: Remedy = (props, status) => async () => {
  const input = { sessionID: status.sessionID, prompt: GO_ON, replace: true, ...BY }
  return forkedReport(nameOf(status), await rpc(props).fork(input, at(props, status.sessionID)))
}

export const cancel: Remedy =
  (props, { sessionID }) =>
  async () =>
    stoppedReport(await rpc(props).cancel({ sessionIDs: [sessionID], ...BY }, at(props, sessionID)))

export const dismiss: Remedy = (props, status) => async () => {
  await rpc(props).dismiss({ sessionIDs: [status.sessionID] }, at(props, status.sessionID))
  return report("success", `Dismissed ${nameOf(status)}.`)
}

export const fork: Action = (props, status) =>
  compose(props, { title: `Fork ${nameOf(status)}`, placeholder: "What should the copy do?" }, async (prompt) => {
    const { sessionID } = status
    const replaces =
      unfinished(status) &&
      (await dialogs(props.context).select({
        title: "What about the original?",
        options: [
          { value: true, title: "Stop it: the copy replaces it" },
          { value: false, title: "Let both go on" },
        ],
      }))
    if (replaces === undefined) return false
    const input = { sessionID, prompt, replace: replaces, ...BY }
    const forked = await attempt(props, rpc(props).fork(input, at(props, sessionID)))
    if (!forked) return false
    tell(props, forkedReport(nameOf(status), forked))
    return true
  })

const confirm = ({ context }: Props, title: string, ...sentences: (string | false)[]) =>
  dialogs(context).confirm({ title, message: sentences.filter(Boolean).join(" "), label: { confirm: "Stop" } })

export const stop: Action = async (props, status) => {
  if (!(await confirm(props, `Stop ${nameOf(status)}?`, stopWarning(props.feed.sessions(), status.sessionID)))) return
  await perform(props, cancel(props, status))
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
