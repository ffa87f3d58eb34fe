export * as RunSpans from "./spans.js"

import { SubagentSettings } from "../policy/settings.js"
import { SubagentFiles } from "../read/files.js"
import type { SubagentRows } from "../store/rows.js"
import { RunAlerts } from "./alerts.js"
import type { RunState } from "./state.js"
import { RunVitals } from "./vitals.js"

// Where the time of a run goes, apart from its work. opencode stores none of this. Times are in epoch milliseconds.

type Span = SubagentRows.Span
type Running = RunState.Info & { readonly run: RunState.Run }

/** A run keeps this many spans. The shortest go first. */
export const KEPT = 40
/** A healthy wait that is shorter than this, such as for the launch of a subagent, is not kept. */
const BRIEF_MS = 250

export interface Track {
  readonly closed: readonly Span[]
  /** The spans that go on, by their cause. */
  readonly open: ReadonlyMap<string, Span>
  readonly calls: ReadonlyMap<string, RunState.Call & { readonly from: number }>
  /** The list that `calls` was made from. */
  readonly running?: readonly RunState.Call[]
  /** When each call began that the loop detector still has a print of. */
  readonly printed: readonly number[]
  readonly slowest?: SubagentRows.Timing["slowest"]
  /** It waits for a slot. */
  readonly queued: boolean
}

export const start: RunState.Whole<Track> = {
  closed: [],
  open: new Map(),
  calls: new Map(),
  running: undefined,
  printed: [],
  slowest: undefined,
  queued: false,
}

/** The parts of these spans that lie between two times. For a call, those of other calls are left out. */
export const within = (spans: readonly Span[], from: number, to: number, callID?: string) =>
  spans
    .filter((span) => !callID || (span.callID ?? callID) === callID)
    .map((span) => ({ ...span, from: Math.max(from, span.from), to: Math.min(to, span.to ?? to), open: !span.to }))
    .filter((span) => span.to > span.from)
    .toSorted((a, b) => a.from - b.from)

/** How much time the result of `within` covers. A loop is work, however useless. */
export function waited(spans: ReturnType<typeof within>): number {
  const sum = { ms: 0, until: 0 }
  for (const { from, to } of spans.filter(({ kind }) => kind !== "loop")) {
    sum.ms += Math.max(0, to - Math.max(from, sum.until))
    sum.until = Math.max(sum.until, to)
  }
  return sum.ms
}

function holdUp(info: Running, queued: boolean, now: RunState.Now): Span["kind"] | undefined {
  const { run } = info
  if (run.question) return "parent"
  if (run.held) return "subagents"
  if (!queued && RunAlerts.silent(info, now)) return "silence"
  if (run.retry || run.resumesAt) return "retry"
  if (queued) return "slot"
  return !run.awaitingModel && run.calls.length > 0 && run.calls.every(RunVitals.delegates) ? "subagents" : undefined
}

/** What keeps a run from its work now. A silence is only known to be one when it has lasted, so it is dated back. */
function waits(info: Running, queued: boolean, now: RunState.Now): [string, Span][] {
  const asks = info.asks.map(({ requestID, callID }): [string, Span] => [
    requestID,
    { kind: "person", from: now.wall, ...(callID && { callID }) },
  ])
  const kind = holdUp(info, queued, now)
  const from = (kind === "silence" && info.heard?.wall) || now.wall
  return kind ? [...asks, [kind, { kind, from }]] : asks
}

const length = (span: Span) => (span.to ?? span.from) - span.from

function bounded(spans: readonly Span[]): readonly Span[] {
  const worth = spans.filter((span) => length(span) >= BRIEF_MS || !["subagents", "slot"].includes(span.kind))
  return worth.length <= KEPT ? worth : worth.toSorted((a, b) => length(b) - length(a)).slice(0, KEPT)
}

/** Closes the spans and the calls that are not among these, and opens those that are new. */
function move(track: Track, spans: [string, Span][], running: readonly RunState.Call[], at: number): Track {
  const sameCalls = running === track.running || running.length + track.calls.size === 0
  if (spans.length + track.open.size === 0 && sameCalls) return track
  const open = new Map(spans.map(([cause, span]) => [cause, track.open.get(cause) ?? span]))
  const calls = new Map(running.map((call) => [call.id, { ...call, from: track.calls.get(call.id)?.from ?? at }]))
  const over = [...track.open].flatMap(([cause, span]) => (open.has(cause) ? [] : [{ ...span, to: at }]))
  const slowest = [...track.calls.values()]
    .filter((call) => !calls.has(call.id) && !RunVitals.delegates(call))
    .reduce((top, { id, name, from, sent }) => {
      const workMs = at - from - waited(within([...track.closed, ...track.open.values()], from, at, id))
      return workMs < (top?.workMs ?? 0) ? top : { ...SubagentFiles.named(name, { values: { ...sent } }), workMs }
    }, track.slowest)
  return {
    ...track,
    closed: over.length > 0 ? bounded([...track.closed, ...over]) : track.closed,
    open,
    calls,
    running,
    slowest,
  }
}

/** A loop lasts from the first of the calls that it repeats to the end of the latest. */
function looped(track: Track, before: RunState.Run, run: RunState.Run, at: number): Track {
  const { loop } = run.vitals
  if (loop === before.vitals.loop) return track
  const ended = [...track.calls.values()].find(({ id }) => !run.calls.some((call) => call.id === id))
  const printed = [...track.printed, ended?.from ?? at].slice(-SubagentSettings.LOOP_WINDOW)
  if (loop.found?.since !== 0) return { ...track, printed }
  const loops = track.closed.filter(({ kind }) => kind === "loop").toSorted((a, b) => a.from - b.from)
  const same = before.vitals.loop.found && loops.at(-1)
  const from = same?.from ?? printed[loop.prints.indexOf(loop.found.print, -loop.counted)] ?? at
  const span: Span = { kind: "loop", from, to: at, times: loop.found.times }
  return { ...track, printed, closed: bounded([...track.closed.filter((each) => each !== same), span]) }
}

/** The track as time alone has changed it. */
export const passed = (track: Track, info: Running, now: RunState.Now): Track =>
  move(track, waits(info, track.queued, now), info.run.calls, now.wall)

/** The track after a change inside its run. */
export function follow(track: Track, before: Running, info: Running, queued: boolean, now: RunState.Now): Track {
  const until = looped(passed(track, before, now), before.run, info.run, now.wall)
  return passed(until.queued === queued ? until : { ...until, queued }, info, now)
}

/** What is kept of a run that ends at this time. */
export function ended(track: Track, at: number): SubagentRows.Timing {
  const { closed, slowest } = move(track, [], [], at)
  return { spans: closed, ...(slowest && { slowest }) }
}

/** The same of a run that goes on, whose open spans have no end. */
export const soFar = (track: Track, at: number): SubagentRows.Timing => ({
  ...ended(track, at),
  spans: [...track.closed, ...track.open.values()],
})
