import type { Subagent } from "#api/subagent"
import { alertsOf, causeOf, describe } from "#view/look"
import { plain } from "#view/text"

/** One line of bounded length, whatever a model wrote. */
export function line(text: string, most = 300) {
  const start = plain(text.slice(0, most)).toWellFormed()
  return text.length > most ? `${start}…` : start
}

export const titleOf = (title: string | undefined) => line(title ?? "") || "Untitled"

export const nameOf = (status: Subagent.Status) => `"${titleOf(status.description)}"`

export const projectOf = (directory = "") => line(directory.split(/[\\/]/).findLast(Boolean) ?? directory)

export const stateOf = (status: Subagent.Status, ageMs: number) => line(describe(status, ageMs))

/** Says what a stalled model was writing. The state already says how long it has been silent. */
function silence({ step }: Subagent.Status) {
  if (!step?.writing) return "Its model has fallen silent"
  const call = ["text", "reasoning"].includes(step.writing) ? "" : " call"
  return `Its model fell silent in the middle of its ${step.writing}${call}`
}

/** The cause of its state, and then what each other alert has seen. */
export function reasons(status: Subagent.Status) {
  const seen = alertsOf(status).map((alert) =>
    alert.kind === "stalled" && status.step ? silence(status) : alert.detail,
  )
  return [...new Set([causeOf(status), ...seen])].flatMap((each) => (each ? [line(each, 1000)] : []))
}
