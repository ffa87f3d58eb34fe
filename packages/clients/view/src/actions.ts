import type { Subagent } from "#api/subagent"
import { descendants, unfinished } from "./family"
import { count, plain } from "./text"

/** Goes into each call that changes a subagent, so that its parent is told that a person acted. */
export const BY = { by: "user" } as const

/** How many names a confirmation lists. */
const NAMED = 5

export const listed = (names: readonly string[]) =>
  names.slice(0, NAMED).join(", ") + (names.length > NAMED ? ` and ${names.length - NAMED} more` : "")

/** What a person is told of an action. */
export interface Report {
  readonly variant: "success" | "warning" | "error"
  readonly message: string
}

export const report = (variant: Report["variant"], ...sentences: (string | false)[]): Report => ({
  variant,
  message: plain(sentences.filter(Boolean).join(" ")),
})

const DELIVERIES = [
  { value: "steer", title: "After its current step" },
  { value: "interrupt", title: "Now: interrupt its step, and keep its draft" },
  { value: "queue", title: "After it has finished its turn" },
] as const

/** When a message can be read. A stalled step may never end, and a retry may be far off, so there the choice that works comes first. */
export const deliveries = (status: Subagent.Status) =>
  status.state === "stalled" || status.state === "retrying"
    ? ([DELIVERIES[1], DELIVERIES[0], DELIVERIES[2]] as const)
    : DELIVERIES

const UNREAD: Partial<Record<Subagent.State, string>> = {
  stalled: "It is stalled, and reads this only when its model answers.",
  retrying: "It waits to try its provider again, and reads this only after that.",
}

export function sentReport(name: string, sent: Subagent.Sent) {
  const unread = (sent.joined && UNREAD[sent.joined]) ?? false
  return report(unread ? "warning" : "success", `Sent to ${name}.`, unread, ...sent.notes)
}

export const retriedReport = (name: string, sent: Subagent.Sent) =>
  report("success", `${name} goes on from where it left off.`, ...sent.notes)

export const forkedReport = (name: string, forked: Subagent.Forked) =>
  report(
    forked.damaged ? "warning" : "success",
    `Forked ${name}.`,
    forked.source.state !== "stopped" && "The original goes on until you stop it.",
    forked.damaged && "The copy lacks a message that is damaged.",
  )

/** What a person is told before they stop a subagent. */
export function stopWarning(statuses: readonly Subagent.Status[], sessionID: string) {
  const below = descendants(statuses, sessionID).filter(unfinished).length
  const also = below > 0 ? `This also stops ${count(below, "subagent")} below it. ` : ""
  return `${also}What it wrote stays readable, and it can be continued.`
}

export function stoppedReport({ stopped, left, notes }: Subagent.Stopped) {
  const amounts = (work: typeof left) =>
    Object.entries({ subagent: work.sessions, "shell command": work.shells, "queued message": work.queued })
      .flatMap(([noun, items]) => (items.length > 0 ? [count(items.length, noun)] : []))
      .join(", ")
  const rest = amounts(left) !== "" && `Could not stop ${amounts(left)}. Try again.`
  const done = amounts(stopped) ? `Stopped ${amounts(stopped)}.` : !rest && "Nothing is left running."
  return report(rest ? "error" : "success", done, rest, ...notes)
}
