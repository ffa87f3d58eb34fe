import type { Subagent } from "#api/subagent"
import { causeOf, describe, kindOf, type Kind } from "#view/look"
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
  const seen = (status.alerts ?? []).map((alert) =>
    alert.kind === "stalled" && status.step ? silence(status) : alert.detail,
  )
  return [...new Set([causeOf(status), ...seen])].flatMap((each) => (each ? [line(each, 1000)] : []))
}

const ADVICE: Partial<Record<Kind, string>> = {
  needs_input: "It waits until you answer.",
  stalled: "Fork it, and a copy goes on from what it has written. If its model is only thinking, it may still go on.",
  looping: "Send it a message that says what to try instead, or stop it.",
  claimed: "Its process has ended, or another one runs it. Fork it, and a copy goes on from what it has written.",
  failed: "Send it a message to try again, on another model if need be.",
  retrying: "It tries again by itself. If this goes on, fork it onto another model.",
  spending: "Read what it is doing, and stop it if that is not worth the cost.",
  slow: "Read what it is doing. You can interrupt it with a message.",
}

export const adviceOf = (status: Subagent.Status) => ADVICE[kindOf(status)]
