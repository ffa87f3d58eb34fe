import type { Subagent } from "#api/subagent"
import { alertsOf, causeOf, describe } from "#view/look"
import { leftover } from "#view/needs"
import { count, dotted, plain } from "#view/text"
import type { Tree } from "./forest"

/** One line of bounded length, whatever a model wrote. */
export function line(text: string, most = 300) {
  const start = plain(text.slice(0, most)).toWellFormed()
  return text.length > most ? `${start}…` : start
}

export const titleOf = (title: string | undefined) => line(title ?? "") || "Untitled"

export const nameOf = (status: Subagent.Status) => `"${titleOf(status.description)}"`

export const projectOf = (directory = "") => line(directory.split(/[\\/]/).findLast(Boolean) ?? directory)

/** The project and the session that a tree is. */
export const placeOf = ({ directory, title }: Pick<Tree, "directory" | "title">) =>
  dotted(projectOf(directory), titleOf(title))

export const stateOf = (status: Subagent.Status, ageMs: number) =>
  dotted(
    line(describe(status, ageMs)),
    status.orphanedShells && `${count(status.orphanedShells.length, "command")} left running`,
    status.pendingInbox > 0 && `${count(status.pendingInbox, "message")} waiting`,
    status.forks && "forked",
  )

/** The oldest open ask of the root itself. */
export const askOf = ({ tree, rootID }: Tree) => tree.needsInput.find((ask) => ask.sessionID === rootID)

/** What the root itself is doing. */
export function rootState(tree: Tree) {
  if (askOf(tree)) return { text: "needs your answer", tone: "warning" }
  if (tree.held) return { text: "waiting for its subagents", tone: "info" }
  return tree.tree.state === "idle" ? { text: "idle", tone: "muted" } : { text: "working", tone: "info" }
}

/** Says what a stalled model was writing. The state already says how long it has been silent. */
function silence({ step }: Subagent.Status) {
  if (!step?.writing) return "Its model has fallen silent"
  const call = ["text", "reasoning"].includes(step.writing) ? "" : " call"
  return `Its model fell silent in the middle of its ${step.writing}${call}`
}

/** The cause of its state, what each other alert has seen, and each command that it left running. */
export function reasons(status: Subagent.Status) {
  const seen = alertsOf(status).map((alert) =>
    alert.kind === "stalled" && status.step ? silence(status) : alert.detail,
  )
  const left = (status.orphanedShells ?? []).map(({ command }) => leftover(command))
  return [...new Set([causeOf(status), ...seen, ...left])].flatMap((each) => (each ? [line(each, 1000)] : []))
}
