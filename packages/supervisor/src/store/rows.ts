export * as SubagentRows from "./rows.js"

import type { Session } from "@opencode/schema/session"
import { SessionMessage } from "@opencode/schema/session-message"
import { DateTime, Schema } from "effect"
import { Subagent } from "#api/subagent"
import { RunEnding } from "../run/ending.js"
import { SubagentText } from "../text.js"
import { SubagentOwner } from "./owner.js"
import { SubagentProcess } from "./process.js"

/** The result of a run that its parent may not have yet. It is empty until the run ends. */
const Undelivered = Schema.Struct({
  notice: Schema.optionalKey(
    Schema.Struct({
      state: Schema.Literals(["completed", "error", "cancelled", "stalled", "alert", "question"]),
      text: Schema.String,
      caption: Schema.optionalKey(Schema.String),
    }),
  ),
  /** The ID of its notice, under which it can be sent twice and arrive once. */
  id: Schema.optionalKey(Schema.String),
  /** Without an ID: the call that returns it. */
  toolCallID: Schema.optionalKey(Schema.String),
})
export type Undelivered = typeof Undelivered.Type

/** A stretch of a run that was no plain work. It has no end while it goes on. */
const Span = Schema.Struct({
  kind: Subagent.Span.fields.kind,
  from: Schema.Finite,
  to: Schema.optionalKey(Schema.Finite),
  /** The one call that it held up. */
  callID: Schema.optionalKey(Schema.String),
  times: Subagent.Span.fields.times,
})
export type Span = typeof Span.Type

export const Timing = Schema.Struct({
  spans: Schema.Array(Span),
  slowest: Subagent.TimelineEntry.fields.slowest,
  /** The end of its server cut the run off. This is when that server was last known to be alive. */
  cutAt: Schema.optionalKey(Schema.Finite),
})
export type Timing = typeof Timing.Type

/** The paths that the calls in a stretch of a history changed. One with no first message goes back to the start. */
const Stretch = Schema.Struct({
  first: Schema.optionalKey(SessionMessage.ID),
  last: SessionMessage.ID,
  files: Schema.Array(Schema.String),
})
export type Stretch = typeof Stretch.Type

const RunRecord = Schema.Struct({
  toolCallID: Schema.optionalKey(Schema.String),
  ending: Schema.optionalKey(Subagent.Ending),
  endedAt: Schema.optionalKey(Schema.Finite),
  model: Schema.optionalKey(Schema.String),
  /** When it last went on after a rescue. On stock, opencode's own rows show a new run there. */
  rescuedAt: Schema.optionalKey(Schema.Finite),
  /** A rejected ask ended it, which leaves no other trace in opencode's own rows. */
  declinedAt: Schema.optionalKey(Schema.Finite),
  rejected: Schema.optionalKey(Subagent.Rejected),
  /** It was open when its server shut down in good order. It has no ending, so that the service can resume it. */
  shutdown: Schema.optionalKey(Schema.Boolean),
  failedTools: Schema.optionalKey(Schema.Array(Schema.String)),
  stretch: Schema.optionalKey(Stretch),
  check: Schema.optionalKey(Subagent.Check),
  /** The start of a later run that did no work, and so has left this one as the last. */
  lastUntil: Schema.optionalKey(Schema.Finite),
  /** It went wrong. This is false once it has been dismissed. */
  unresolved: Schema.optionalKey(Schema.Boolean),
  /** When the usage limit ends that it failed at. */
  resumesAt: Schema.optionalKey(Schema.Finite),
  timing: Schema.optionalKey(Timing),
})
export type RunRecord = typeof RunRecord.Type

/** What a task has used, across its runs and restarts. It is stored only under a limit, or after a rescue. */
const Used = Schema.Struct({
  /** The ID of the prompt that began the task. */
  prompt: Schema.String,
  /** In milliseconds. */
  duration: Schema.Finite,
  steps: Schema.Finite,
  cost: Schema.Finite,
  /** What its latest step cost. */
  stepCost: Schema.Finite,
  /** It has been told that a limit is near. */
  warned: Schema.Boolean,
  rescues: Schema.Finite,
  failedModels: Schema.Array(Schema.String),
})
export type Used = typeof Used.Type

/** What a launch has asked of its task. */
const Terms = Schema.Struct({
  check: Schema.optionalKey(Schema.String),
  /** In milliseconds. */
  timeout: Schema.optionalKey(Schema.Finite),
  /** How often a check has sent it back to work in this task. */
  attempts: Schema.optionalKey(Schema.Finite),
  passed: Schema.optionalKey(Schema.Boolean),
})
export type Terms = typeof Terms.Type

/** Its next request waits until this time, in epoch milliseconds. */
const UsageLimit = Schema.Struct({
  until: Schema.Finite,
  error: Schema.Struct({ type: Schema.String, message: Schema.String, status: Schema.optionalKey(Schema.Finite) }),
})
export type UsageLimit = typeof UsageLimit.Type

const Shell = Schema.Struct({ command: Schema.String, process: SubagentProcess.Info, server: SubagentOwner.Info })
export type Shell = typeof Shell.Type

/** What we store about a child, beside opencode's own row. */
export const Ledger = Schema.Struct({
  /** It was last launched in the background, or left background work when its call returned. */
  background: Schema.optionalKey(Schema.Boolean),
  /** The display name of its agent, which notices carry. */
  agentName: Schema.optionalKey(Schema.String),
  /** A prompt for the background is in its inbox, and the run that answers it is not on record yet. */
  starting: Schema.optionalKey(Schema.Boolean),
  /** Present from the start of a run until its result is delivered. */
  owner: Schema.optionalKey(SubagentOwner.Info),
  /** By the time their runs started. */
  undelivered: Schema.optionalKey(Schema.Record(Schema.String, Undelivered)),
  /** Its latest runs, by the time they started. */
  runs: Schema.optionalKey(Schema.Record(Schema.String, RunRecord)),
  /** The key of the run that started last, which is not the greatest if the clock was set back. */
  last: Schema.optionalKey(Schema.Finite),
  /** Its parent has the answers of the runs up to this time, by a result that no record of a run shows. */
  toldAt: Schema.optionalKey(Schema.Finite),
  /** Its background children that were stopped along with it. It is told when it next runs. */
  stoppedBelow: Schema.optionalKey(Schema.Array(Schema.String)),
  used: Schema.optionalKey(Used),
  terms: Schema.optionalKey(Terms),
  usageLimit: Schema.optionalKey(UsageLimit),
  /** Its whole history as it was last read, and the start of the last run in that. */
  stretch: Schema.optionalKey(Stretch),
  stretchUntil: Schema.optionalKey(Schema.Finite),
  changes: Subagent.Status.fields.changes,
  worktree: Subagent.Status.fields.worktree,
  /** The shells whose end no server has seen, by their ID. */
  shells: Schema.optionalKey(Schema.Record(Schema.String, Shell)),
})
export type Ledger = typeof Ledger.Type

/** A session as the store has it, with its ledger. Times are in epoch milliseconds, and 0 stands for never. */
export interface Row extends Pick<Session.Info, "id" | "parentID" | "agent" | "title" | "cost" | "tokens" | "outcome"> {
  readonly forkedFrom?: string
  /** `providerID/modelID`, if one was chosen for it. */
  readonly chosenModel?: string
  readonly created: number
  readonly updated: number
  /** When a run last began, and when one last ended. */
  readonly busy: number
  readonly idle: number
  readonly ledger: Ledger
}

type Times = Session.Info["time"] & { readonly busy?: DateTime.Utc }

const millis = (time: DateTime.Utc | undefined) => (time ? DateTime.toEpochMillis(time) : 0)

/** On stock a fork is a new child, whose metadata has its parent's ID and its source's under this key. */
export const FORKED = "subagent.fork"

/** The ID of the session that this one is a copy of. */
export function sourceOf({ parentID, metadata, fork }: Session.Info): string | undefined {
  if (fork) return fork.sessionID
  // A child inherits its parent's metadata.
  const { sourceID, under } = Object(metadata?.[FORKED])
  return under === parentID && typeof sourceID === "string" ? sourceID : undefined
}

export const of = (info: Session.Info, ledger: Ledger = {}): Row => ({
  ...info,
  forkedFrom: sourceOf(info),
  chosenModel: info.model && SubagentText.modelName(info.model),
  created: millis(info.time.created),
  updated: millis(info.time.updated),
  busy: millis((info.time as Times).busy),
  idle: millis(info.time.idle),
  ledger,
})

export const oldestFirst = (a: Pick<Row, "id" | "created">, b: Pick<Row, "id" | "created">): number =>
  a.created - b.created || (a.id < b.id ? -1 : 1)

export const runs = ({ ledger }: Pick<Row, "ledger">) =>
  Object.entries(ledger.runs ?? {})
    .map(([startedAt, run]) => ({ ...run, startedAt: Number(startedAt) }))
    .toSorted((a, b) => a.startedAt - b.startedAt)

interface LastRun {
  /** Absent when an opencode without this feature ran it. */
  readonly recorded?: RunRecord & { readonly startedAt: number }
  readonly unfinished: boolean
  readonly ending?: Subagent.Ending
  readonly endedAt?: number
}

/** What the store says of the last run. `failure` is the error that opencode has stored for it. */
export function lastRun(row: Row, failure?: RunEnding.Failure): LastRun {
  const all = runs(row)
  const ours = (run: (typeof all)[number]) =>
    Math.max(run.startedAt, run.rescuedAt ?? 0, run.lastUntil ?? 0) >= row.busy
  const latest = all.find((run) => run.startedAt === row.ledger.last && ours(run)) ?? all.at(-1)
  const recorded = latest && ours(latest) ? latest : undefined
  // Our own record holds when the clock was set back, and when opencode could not store the end.
  if (recorded?.ending) return { recorded, unfinished: false, ending: recorded.ending, endedAt: recorded.endedAt }
  if (Math.max(row.busy, latest?.startedAt ?? 0) <= row.idle) {
    const stored = row.outcome && RunEnding.ofOutcome(row.outcome, failure)
    // At a shutdown, a foreground child is interrupted as if the user had done so.
    const ending = recorded?.shutdown && stored?.reason === "cancelled" ? RunEnding.SHUTDOWN : stored
    return { recorded, unfinished: false, ending, endedAt: row.idle || undefined }
  }
  if (recorded?.declinedAt === undefined) return { recorded, unfinished: true }
  return { recorded, unfinished: false, ending: RunEnding.REJECTED, endedAt: recorded.declinedAt }
}

/** Whether the run before this one never came to an end. */
export function cutOffBefore(row: Row, runID: number): boolean {
  const before = runs(row).findLast((run) => run.startedAt < runID)
  return before !== undefined && !before.ending && before.declinedAt === undefined && before.startedAt > row.idle
}

/** When its parent first gave it work from this time on: by a tool call, or by making it, as a slash command does. */
export function launchedSince(row: Row, time: number, byMaking = true): number {
  const made = byMaking && row.created >= time && !row.forkedFrom
  return runs(row).find((run) => (made || run.toolCallID) && run.startedAt >= time)?.startedAt ?? Infinity
}
