import { Option } from "effect"
import type { Subagent } from "#api/subagent"
import { BY, retriedReport } from "#view/actions"
import { quote } from "#view/clip"
import { count } from "#view/text"
import type { Context, Input } from "../context"
import { find, findSubagent } from "../find"
import { answer as print } from "../output"
import { words } from "../spec"
import { outlast } from "./change"

export async function retry(context: Context, input: Input<"retry">) {
  const { sessionID, directory } = await findSubagent(context, input.id)
  const call = { sessionID, model: Option.getOrUndefined(input.model), ...BY }
  const sent = await context.rpc.retry(call, { ...context.here, location: { directory } })
  await print(input.format, sent, () => [retriedReport(sessionID, sent).message])
  await outlast(context, [sessionID])
}

export async function dismiss(context: Context, input: Input<"dismiss">) {
  const { rpc, here } = context
  const named = async (id: string) => {
    const { sessionID, parentID } = await find(context, id)
    if (parentID) return [sessionID]
    const { sessions } = await rpc.snapshot({ sessionID }, here)
    return sessions.filter((status) => status.unresolved).map((status) => status.sessionID)
  }
  const sessionIDs = [...new Set((await Promise.all(input.ids.map(named))).flat())]
  await rpc.dismiss({ sessionIDs }, here)
  await print(input.format, { sessionIDs }, () => [`Dismissed ${count(sessionIDs.length, "subagent")}.`])
}

/** The RPC cannot answer a form, such as that of opencode's own `question` tool. */
async function fillIn(context: Context, status: Subagent.Status, { decision, message }: Subagent.Answer) {
  const { form } = context.client.session
  const { sessionID, needsInput } = status
  const open = (await form.list({ sessionID })).find(({ id }) => id === needsInput?.requestID)
  if (!open) throw new Error("That question has been answered meanwhile.")
  if (decision === "reject") return form.cancel({ sessionID, formID: open.id, message })
  const [field, second] = open.fields
  if (second || (field?.type !== "string" && field?.type !== "multiselect"))
    throw new Error(
      `It has a form that takes more than one text. To fill it in, run: ${context.opencode ?? context.command} --session ${status.rootSessionID}`,
    )
  const choices = (field.options ?? []).map(({ value }) => value)
  if (!message)
    throw new Error(
      [
        `It asks ${quote(needsInput?.summary ?? "", 200)}. Give your answer after "allow".`,
        ...choices.map((choice) => `  ${quote(choice, 200)}`),
      ].join("\n"),
    )
  const parts = message.split(",").map((part) => part.trim())
  const several = parts.every((part) => choices.includes(part)) ? parts : [message]
  return form.reply({
    sessionID,
    formID: open.id,
    answer: { [field.key]: field.type === "string" ? message : several },
  })
}

export async function answer(context: Context, input: Input<"answer">) {
  const { sessionID, directory } = await findSubagent(context, input.id)
  const there = { ...context.here, location: { directory } }
  const call = { sessionID, decision: input.decision, message: words(input.message).trim() || undefined, ...BY }
  const status = (await context.rpc.snapshot({ sessionID }, there)).sessions.find(
    (each) => each.sessionID === sessionID,
  )
  const form = !status?.question && status?.needsInput?.kind === "question" && status.needsInput
  if (form) await fillIn(context, status, call)
  const { kind, summary } =
    form || (await context.rpc.answer({ ...call, requestID: status?.needsInput?.requestID }, there))
  const did = input.decision === "reject" ? "Rejected" : kind === "question" ? "Answered" : "Allowed"
  await print(input.format, { kind, summary }, () => [`${did} ${quote(summary, 200)}.`])
}
