export * as SubagentTimeline from "./timeline.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { DateTime } from "effect"
import { RunSpans } from "../run/spans.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"
import { SubagentCallInput } from "./call-input.js"
import { SubagentFiles } from "./files.js"
import { SubagentHistory } from "./history.js"

export type Status = "queued" | "running" | "succeeded" | "failed" | "cancelled" | "timed_out"

/** Times are epoch milliseconds. */
export interface Item {
  readonly id: string
  readonly kind: "tool_call" | "subagent_run"
  readonly name: string
  readonly status: Status
  readonly startedAt: number
  readonly endedAt?: number
  readonly lastActivityAt?: number
  /** For a run, this is the tool call that started it. For a subagent's tool call, it is the run that made the call. */
  readonly parentID?: string
  readonly errorSummary?: string
  readonly sessionID?: string
  readonly target?: string
  /** Those of all runs of its session. An entry gets the parts that fall into its own time. */
  readonly spans?: readonly SubagentRows.Span[]
  readonly slowest?: SubagentRows.Timing["slowest"]
  /** If it has an `endedAt`, that is when its process was last known to be alive. */
  readonly cutOff?: true
}

/** Whether a session's unfinished work is still going on, here or in another process. */
export interface Liveness {
  readonly alive: boolean
  readonly lastActivity?: number
}

const CUT_OFF = { status: "failed", errorSummary: "Its process ended before it finished.", cutOff: true } as const

const failure = (error: { readonly type: string; readonly message: string }): Status => {
  // The lines after the first can quote a file, the arguments or a child's answer.
  const cause = error.message.split("\n", 1).join()
  if (error.type === "aborted" || /^(Subagent|Command) cancelled/.test(cause)) return "cancelled"
  return error.type.endsWith("timeout") || /\btimed out\b/i.test(cause) ? "timed_out" : "failed"
}

function callStatus({ state }: SessionMessage.AssistantTool): Pick<Item, "status" | "errorSummary"> {
  if (state.status === "error") return { status: failure(state.error), errorSummary: state.error.message }
  if (state.status !== "completed") return { status: state.status === "streaming" ? "queued" : "running" }
  const early = SubagentHistory.endedEarly(state.metadata)
  if (early) return early.timedOut ? { status: "timed_out" } : { status: "failed", errorSummary: early.cause }
  const exit = state.metadata?.exit
  return typeof exit === "number" && exit !== 0
    ? { status: "failed", errorSummary: `Exit code ${exit}` }
    : { status: "succeeded" }
}

export function call(part: SessionMessage.AssistantTool, ownRuns: readonly Item[], liveness: Liveness): Item {
  const startedAt = DateTime.toEpochMillis(part.time.created)
  const endedAt = part.time.completed && DateTime.toEpochMillis(part.time.completed)
  const ranAt = part.time.ran && DateTime.toEpochMillis(part.time.ran)
  const run = ownRuns.findLast((each) => each.startedAt <= startedAt)
  const { state } = part
  const base = {
    id: part.id,
    kind: "tool_call" as const,
    ...SubagentFiles.named(part.name, SubagentCallInput.of(part)),
    startedAt,
    parentID: run?.id,
    spans: run?.spans,
  }
  const cutAt = run?.cutOff && run.endedAt
  // opencode closes a call that was cut off when the session next runs, which may be days later.
  const closedLater = run?.cutOff && state.status === "error" && state.error.type === "aborted"
  const open = state.status === "streaming" || state.status === "running"
  const goesOn = liveness.alive && (!run || run.status === "running")
  if (open ? !goesOn : closedLater && (endedAt ?? Infinity) >= (cutAt ?? 0))
    return { ...base, ...CUT_OFF, endedAt: cutAt && cutAt > startedAt ? cutAt : undefined, lastActivityAt: ranAt }
  return { ...base, ...callStatus(part), endedAt, lastActivityAt: endedAt ?? ranAt ?? liveness.lastActivity }
}

/** What opencode stores when a run ends. `marker` is absent if that message is damaged. */
export interface End {
  readonly startedAt: number
  readonly endedAt: number
  readonly marker?: Extract<SessionMessage.Info, { type: "idle" }>
}

function markerStatus({ marker }: End): Pick<Item, "status" | "errorSummary"> {
  if (!marker) return { status: "failed", errorSummary: "The stored message that says how it ended is damaged." }
  if (marker.error) return { status: failure(marker.error), errorSummary: marker.error.message }
  if (marker.outcome === "succeeded") return { status: "succeeded" }
  return { status: marker.outcome === "interrupted" ? "cancelled" : "failed" }
}

/** By the reason of an ending that the ledger has. */
const ENDED: Readonly<Record<string, Status>> = { completed: "succeeded", failed: "failed" }

/**
 * The runs of a child, oldest first. The store marks where a run ends, unless a crash or a rejected ask ended it; the
 * ledger knows where the latest ones began.
 */
export function runs(row: SubagentRows.Row, markers: readonly End[], liveness: Liveness): Item[] {
  const last = SubagentRows.lastRun(row)
  const recorded = SubagentRows.runs(row)
  const unrecorded = last.unfinished && !last.recorded ? [{ startedAt: row.busy || row.updated }] : []
  const starts: ReturnType<typeof SubagentRows.runs> = [...recorded, ...unrecorded]
  // On stock a rescue leaves a marker too, though the run goes on.
  const ofRescue = ({ endedAt }: End) =>
    recorded.some((run) => run.startedAt < endedAt && endedAt <= (run.rescuedAt ?? 0))
  const unused = new Set(markers.filter((marker) => !ofRescue(marker)))
  const spans = recorded.flatMap(({ timing }) => timing?.spans ?? [])
  const base = (startedAt: number) => ({
    id: `${row.id}@${startedAt}`,
    kind: "subagent_run" as const,
    name: row.agent ?? "subagent",
    sessionID: row.id,
    startedAt,
    spans,
  })
  const known = starts.map((start, index): Item => {
    const next = starts[index + 1]?.startedAt
    const { slowest, cutAt } = start.timing ?? {}
    const own = { ...base(start.startedAt), parentID: start.toolCallID, slowest }
    if (start.declinedAt !== undefined)
      return { ...own, status: "cancelled", endedAt: start.declinedAt, errorSummary: "The user rejected its request." }
    const marker = [...unused].find(
      (each) =>
        each.endedAt === start.endedAt || (each.endedAt >= start.startedAt && each.endedAt <= (next ?? Infinity)),
    )
    if (marker) unused.delete(marker)
    // On stock, a compaction hides the markers before it.
    if (!marker?.marker && start.ending && start.ending.reason !== "crash")
      return { ...own, status: ENDED[start.ending.reason] ?? "cancelled", endedAt: start.endedAt }
    // A run that was cut off gets its marker when somebody stops it.
    const cut = cutAt !== undefined &&
      marker?.marker?.outcome !== "succeeded" && { endedAt: cutAt, cutOff: true as const }
    if (marker) return { ...own, ...markerStatus(marker), endedAt: marker.endedAt, ...cut }
    if (next === undefined && liveness.alive)
      return { ...own, status: "running", lastActivityAt: liveness.lastActivity }
    const lastActivityAt = next === undefined ? Math.max(row.updated, start.startedAt) : undefined
    return { ...own, ...CUT_OFF, endedAt: cutAt, lastActivityAt: cutAt ?? lastActivityAt }
  })
  const older = [...unused].map((marker) => ({
    ...base(marker.startedAt),
    ...markerStatus(marker),
    endedAt: marker.endedAt,
  }))
  return [...older, ...known].toSorted((a, b) => a.startedAt - b.startedAt)
}

const spanOf = ({ kind, from, to, open, times }: ReturnType<typeof RunSpans.within>[number]) => ({
  kind,
  startedAt: new Date(from).toISOString(),
  durationMs: to - from,
  open: open || undefined,
  times,
})

export type Entry = ReturnType<typeof entry>

/** An item as its reader gets it, with ISO times and texts of bounded length. */
export function entry(item: Item, now: number) {
  const iso = (time: number | undefined) => (time === undefined ? undefined : new Date(time).toISOString())
  const until = item.endedAt ?? (item.status === "running" || item.status === "queued" ? now : undefined)
  const callID = item.kind === "tool_call" ? item.id : undefined
  const spans = RunSpans.within(item.spans ?? [], item.startedAt, until ?? item.startedAt, callID)
  const waited = RunSpans.waited(spans)
  return {
    id: SubagentText.excerpt(item.id, 200),
    kind: item.kind,
    name: SubagentText.excerpt(item.name, 80),
    status: item.status,
    sessionID: item.sessionID,
    startedAt: new Date(item.startedAt).toISOString(),
    endedAt: iso(item.endedAt),
    durationMs: until === undefined ? undefined : Math.max(0, until - item.startedAt),
    lastActivityAt: iso(item.lastActivityAt ?? item.endedAt ?? item.startedAt),
    parentID: item.parentID && SubagentText.excerpt(item.parentID, 200),
    errorSummary: item.errorSummary && SubagentText.excerpt(item.errorSummary, 200),
    workMs: until !== undefined && waited > 0 ? until - item.startedAt - waited : undefined,
    target: item.target,
    spans: spans.length > 0 ? spans.map(spanOf) : undefined,
    slowest: item.slowest,
    cutOff: item.cutOff,
  }
}
