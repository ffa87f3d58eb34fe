import { Subagent } from "#api/subagent"
import { DraftDialog } from "./draft"
import { descendants, unfinished } from "./family"
import { count, plain, quote } from "./text"
import type { Props } from "./view"

export type Action = (props: Props, status: Subagent.Status) => Promise<void>

const BY = { by: "user" } as const

/** How many names a confirmation lists. */
const NAMED = 5

const DELIVERIES = [
  { value: "steer", title: "After its current step" },
  { value: "interrupt", title: "Now: interrupt its step, and keep its draft" },
  { value: "queue", title: "After it has finished its turn" },
] as const

const nameOf = (status: Subagent.Status) => quote(status.description ?? status.sessionID, 36)

const rpc = ({ context }: Props) => context.client.rpc(Subagent.Rpc)

/** A subagent's agents and models are those of its own location. */
const at = ({ context, sessionID }: Props, childID = sessionID) => ({
  location: (context.data.session.get(childID) ?? context.data.session.get(sessionID))?.location,
})

const tell = ({ context }: Props, variant: "success" | "warning" | "error", ...sentences: (string | false)[]) =>
  context.ui.toast.show({ variant, message: plain(sentences.filter(Boolean).join(" ")) })

/** Gives undefined for a call that failed, and shows why. */
const attempt = <Result,>(props: Props, call: Promise<Result>) =>
  call.catch((error) => void tell(props, "error", String(error?.message ?? error)))

/** Asks for a text and uses it. If that fails, it asks again with the text still there. */
async function compose(
  props: Props,
  dialog: { readonly title: string; readonly placeholder: string; readonly value?: string },
  use: (text: string) => Promise<boolean>,
): Promise<void> {
  const value = await props.context.ui.dialog.prompt(dialog)
  if (value?.trim() && !(await use(value))) return compose(props, { ...dialog, value }, use)
}

export const read: Action = async (props, status) => {
  const { sessionID } = status
  const draft = await attempt(props, rpc(props).recover({ sessionID }, at(props, sessionID)))
  if (!draft) return
  if (draft.parts.length === 0) return tell(props, "warning", `${nameOf(status)} has nothing half-written.`)
  props.context.ui.dialog.show(() => <DraftDialog context={props.context} status={status} parts={draft.parts} />)
  props.context.ui.dialog.set({ size: "xlarge", centered: true })
}

function chooseDelivery(props: Props, sessionID: string) {
  const status = props.feed.sessions().find((each) => each.sessionID === sessionID)
  if (!status || props.context.data.session.status(sessionID) !== "running") return "steer"
  return props.context.ui.dialog.select<Subagent.Delivery>({
    title: "When should it read this?",
    // A stalled step may never end, so the choice that works comes first.
    options: status.state === "stalled" ? [DELIVERIES[1], DELIVERIES[0], DELIVERIES[2]] : DELIVERIES,
  })
}

export const send: Action = (props, status) =>
  compose(props, { title: `Message ${nameOf(status)}`, placeholder: "What should it do?" }, async (prompt) => {
    const { sessionID } = status
    const delivery = await chooseDelivery(props, sessionID)
    if (!delivery) return false
    const sent = await attempt(props, rpc(props).send({ sessionID, prompt, delivery, ...BY }, at(props, sessionID)))
    if (!sent) return false
    const unread = sent.joined === "stalled" && "It is stalled, and reads this only when its model answers."
    tell(props, unread ? "warning" : "success", `Sent to ${nameOf(status)}.`, unread, ...sent.notes)
    return true
  })

export const fork: Action = (props, status) =>
  compose(props, { title: `Fork ${nameOf(status)}`, placeholder: "What should the copy do?" }, async (prompt) => {
    const { sessionID } = status
    const forked = await attempt(props, rpc(props).fork({ sessionID, prompt, ...BY }, at(props, sessionID)))
    if (!forked) return false
    tell(
      props,
      forked.damaged ? "warning" : "success",
      `Forked ${nameOf(status)}.`,
      forked.source.state !== "stopped" && "The original goes on until you stop it.",
      forked.damaged && "The copy lacks a message that is damaged.",
    )
    return true
  })

const confirm = ({ context }: Props, title: string, ...sentences: (string | false)[]) =>
  context.ui.dialog.confirm({ title, message: sentences.filter(Boolean).join(" "), label: { confirm: "Stop" } })

function report(props: Props, { stopped, left, notes }: Subagent.Stopped) {
  const amounts = (work: typeof left) =>
    Object.entries({ subagent: work.sessions, "shell command": work.shells, "queued message": work.queued })
      .flatMap(([noun, items]) => (items.length > 0 ? [count(items.length, noun)] : []))
      .join(", ")
  const rest = amounts(left) !== "" && `Could not stop ${amounts(left)}. Try again.`
  const done = amounts(stopped) ? `Stopped ${amounts(stopped)}.` : !rest && "Nothing is left running."
  tell(props, rest ? "error" : "success", done, rest, ...notes)
}

export const stop: Action = async (props, status) => {
  const below = descendants(props.feed.sessions(), status.sessionID).filter(unfinished).length
  const also = below > 0 && `This also stops ${count(below, "subagent")} below it.`
  if (
    !(await confirm(props, `Stop ${nameOf(status)}?`, also, "What it wrote stays readable, and it can be continued."))
  )
    return
  const call = rpc(props).cancel({ sessionIDs: [status.sessionID], ...BY }, at(props, status.sessionID))
  const stopped = await attempt(props, call)
  if (stopped) report(props, stopped)
}

/** Stops the root too, which would otherwise go on to start more. */
export async function stopTree(props: Props) {
  const { context, feed, sessionID } = props
  const working = feed.sessions().filter(unfinished)
  if (working.length === 0) return tell(props, "warning", "No subagent is working.")
  const names = working.slice(0, NAMED).map(nameOf).join(", ")
  const confirmed = await confirm(
    props,
    "Stop the whole tree?",
    `This interrupts ${quote(context.data.session.get(sessionID)?.title ?? sessionID, 36)} and stops`,
    `${count(working.length, "subagent")}: ${names}${working.length > NAMED ? ` and ${working.length - NAMED} more` : ""}.`,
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
  if (stopped) report(props, stopped)
}
