import { causeOfEnding, isCause, remedy, type Remedy } from "#api/advice"
import type { Subagent } from "#api/subagent"
import { dotted, duration, localTime } from "./text"

/** How each kind of subagent is shown and counted, most urgent first. */
export const KINDS = {
  needs_input: { icon: "?", tone: "warning", word: "asking" },
  stalled: { icon: "!", tone: "error", word: "stalled" },
  looping: { icon: "!", tone: "error", word: "looping" },
  claimed: { icon: "!", tone: "error", word: "unfinished" },
  unknown: { icon: "!", tone: "error", word: "unreadable" },
  failed: { icon: "✗", tone: "error", word: "failed" },
  unchecked: { icon: "~", tone: "warning", word: "unchecked" },
  retrying: { icon: "↻", tone: "warning", word: "retrying" },
  spending: { icon: "$", tone: "warning", word: "spending" },
  slow: { icon: "!", tone: "warning", word: "slow" },
  question: { icon: "?", tone: "info", word: "asking its parent" },
  running: { icon: "●", tone: "info", word: "running" },
  waiting: { icon: "○", tone: "info", word: "waiting" },
  queued: { icon: "○", tone: "muted", word: "queued" },
  interrupted: { icon: "■", tone: "muted", word: "stopped" },
  succeeded: { icon: "✓", tone: "success", word: "done" },
  idle: { icon: "·", tone: "muted", word: "idle" },
} as const
export type Kind = keyof typeof KINDS
export type Tone = (typeof KINDS)[Kind]["tone"]

/** The alerts that no state shows, most urgent first. */
const ALERTS = ["looping", "spending", "slow"] as const

/** opencode made it answer with what it had, and counts that as a success. */
export const outOfSteps = ({ ending }: Subagent.Status) => ending?.cause === "agent_steps"

export function kindOf(status: Subagent.Status): Kind {
  if (status.state === "idle") {
    if (outOfSteps(status)) return "interrupted"
    if (status.awaiting) return "waiting"
    return status.outcome === "succeeded" && status.check?.passed === false ? "unchecked" : (status.outcome ?? "idle")
  }
  if (status.state === "waiting" && status.question) return "question"
  if (status.queued) return "queued"
  if (status.state !== "running" && status.state !== "waiting") return status.state
  const open = (kind: Subagent.Alert["kind"]) => status.alerts?.some((alert) => alert.kind === kind)
  return ALERTS.find(open) ?? (open("retrying") ? "retrying" : status.state)
}

/** 0 for the most urgent kind. */
export const urgency = (kind: Kind) => Object.keys(KINDS).indexOf(kind)

/** What a subagent has cost, with its descendants. */
export const costOf = (status: Subagent.Status) => status.subtree?.cost ?? status.cost

export const totalCost = (statuses: readonly Subagent.Status[]) => statuses.reduce((sum, { cost }) => sum + cost, 0)

export const alarming = (kind: Kind) => KINDS[kind].tone === "error" || KINDS[kind].tone === "warning"

/** "1 stalled", "3 running" and so on, most urgent first. */
export const tally = (statuses: readonly Subagent.Status[]) =>
  Object.entries(KINDS).flatMap(([kind, { word, tone }]) => {
    const amount = statuses.filter((status) => kindOf(status) === kind).length
    return amount > 0 ? [{ text: `${amount} ${word}`, tone }] : []
  })

/** A check that has passed says nothing of a run that went on after it and then ended badly. */
export const isChecked = (status: Subagent.Status) => kindOf(status) === "succeeded" && status.check?.passed === true

/** What came of its check, with the command. */
export function checkOf(status: Subagent.Status) {
  const { check } = status
  if (!check || check.passed) return isChecked(status) ? `check passed: ${check?.command}` : undefined
  if (check.attempts === 0) return `check not run: ${check.command}`
  return `check failed${check.attempts > 1 ? ` ${check.attempts} times` : ""}: ${check.command}`
}

/** What it last said, for as long as that is news of its work. */
export const progressOf = (status: Subagent.Status) => (status.state === "running" ? status.saying : undefined)

/** Its alerts, but for that of a usage limit, whose end `describe` gives in local time. */
export const alertsOf = ({ alerts = [], resumesAt }: Subagent.Status) =>
  alerts.filter(({ kind }) => !(resumesAt && kind === "retrying"))

/** Why it is in its state, where that takes a line of its own. */
export const causeOf = (status: Subagent.Status) =>
  status.needsInput?.summary ??
  status.question?.text ??
  (kindOf(status) === "unchecked" ? status.check?.output : undefined) ??
  (status.state === "retrying" ? status.retry?.error : status.error) ??
  status.alerts?.find((alert) => alert.kind !== "stalled" && alert.kind === kindOf(status))?.detail

/** What to do about its state, or about the way that it ended. */
export function remedyOf(status: Subagent.Status): Remedy {
  const { state, ending } = status
  const ended = ending && (state === "idle" || state === "claimed") && causeOfEnding({ ...status, ending })
  const cause = ended || (state === "retrying" && status.resumesAt ? "usage_limit" : kindOf(status))
  return isCause(cause) ? remedy(cause) : {}
}

/** Words for an ending that its state alone does not explain. */
function cutShort(status: Subagent.Status) {
  const { ending } = status
  if (outOfSteps(status)) return "ran out of its agent's steps"
  if (ending?.cause === "shutdown") return "stopped with its server"
  if (ending?.cause === "looping") return "stopped for looping"
  if (ending?.cause === "duration") return "stopped at its time limit"
  if (ending?.reason === "limit") return `stopped at its limit${ending.cause ? ` of ${ending.cause}` : ""}`
  return ending?.reason === "crash" ? "cut off by a crash" : undefined
}

/** What the event stream has shown of a session since the client connected. */
export interface Pulse {
  /** When it last gave a sign of life. */
  readonly ageMs: number
  /** The tool whose input the model is writing. Those deltas are not published, so silence then means nothing. */
  readonly preparing?: string
}

/** Shorter pauses are normal, and would only flicker. */
const QUIET_MS = 10_000

/** The state in words, then any alert that those do not name, and whether its parent has yet to read its result. */
export function describe(status: Subagent.Status, ageMs: number, pulse?: Pulse) {
  const others = (status.alerts ?? []).map((alert) => alert.kind).filter((kind) => kind !== kindOf(status))
  const { resumesAt } = status
  const limit = resumesAt && Date.parse(resumesAt) > Date.now() && `usage limit until ${localTime(resumesAt)}`
  const words = limit && status.state === "retrying" ? limit : dotted(state(status, ageMs, pulse), limit)
  return dotted(words, isChecked(status) && "checked", ...others, status.unread && "unread")
}

/** `ageMs` is the age of the record. It is added to the record's times, so they advance without another request. */
function state(status: Subagent.Status, ageMs: number, pulse?: Pulse) {
  const ended = (status.state === "idle" || status.state === "claimed") && cutShort(status)
  if (ended) return ended
  const kind = kindOf(status)
  const quietMs = Math.min((status.quietMs ?? 0) + ageMs, pulse?.ageMs ?? Infinity)
  switch (kind) {
    case "needs_input":
      return status.needsInput?.kind === "question" ? "needs an answer" : "needs permission"
    case "stalled":
      return dotted("stalled", `quiet ${duration(quietMs)}`)
    case "claimed":
      return "unfinished, not running here"
    case "retrying": {
      const left = (status.retry?.inMs ?? 0) - ageMs
      const when = left > 0 ? ` in ${duration(left + 999)}` : ""
      return dotted(`retrying${when}`, status.retry && `attempt ${status.retry.attempt}`)
    }
    case "running": {
      if (status.tool) return dotted("running", `${status.tool.name} ${duration(status.tool.runningMs + ageMs)}`)
      if (pulse?.preparing) return dotted("running", `preparing ${pulse.preparing}`)
      // Without a pulse, a tool's input may have been under way before the client connected.
      const known = pulse ? quietMs : (status.quietMs ?? 0)
      return dotted("running", known >= QUIET_MS && `quiet ${duration(quietMs)}`)
    }
    case "slow":
      return dotted("slow", status.step && `step ${duration(status.step.runningMs + ageMs)}`)
    case "queued":
      return dotted("queued", `place ${status.queued}`)
    case "unchecked":
      return "ended unchecked"
    case "waiting":
      return "waiting for background work"
    default:
      return KINDS[kind].word
  }
}
