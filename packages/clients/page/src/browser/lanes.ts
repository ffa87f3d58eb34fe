import type { Subagent } from "#api/subagent"
import { alarming, kindOf, KINDS, type Tone } from "#view/look"

/** Its times are milliseconds on the server's clock. */
export interface Bar {
  readonly from: number
  readonly to: number
  readonly tone: Tone
  readonly note: string
}

export interface Lane {
  readonly key: string
  readonly name: string
  /** Of a subagent's lane. */
  readonly status?: Subagent.Status
  readonly bars: readonly Bar[]
  readonly ms: number
}

type Span = Pick<Bar, "from" | "to">
type Entry = Subagent.TimelineEntry

const TONES: Record<Entry["status"], Tone> = {
  queued: "info",
  running: "info",
  succeeded: "success",
  failed: "error",
  timed_out: "error",
  cancelled: "muted",
}

const isOpen = (entry: Entry) => entry.status === "running" || entry.status === "queued"

/** The bar of an open call or run grows by `ageMs`. If its subagent is stuck, it changes colour where that fell silent. */
function barsOf(entry: Entry, ageMs: number, owner?: Subagent.Status): Bar[] {
  const from = Date.parse(entry.startedAt)
  const known = entry.durationMs ?? Date.parse(entry.lastActivityAt ?? entry.startedAt) - from
  const to = from + Math.max(0, known + (isOpen(entry) ? ageMs : 0))
  const bar = { from, to, tone: TONES[entry.status], note: entry.errorSummary ?? entry.status.replace("_", " ") }
  if (!isOpen(entry) || !owner || !alarming(kindOf(owner))) return [bar]
  const silent = Math.min(to, Math.max(from, Date.parse(owner.lastActivity)))
  const { tone, word } = KINDS[kindOf(owner)]
  return [
    { ...bar, to: silent },
    { from: silent, to, tone, note: word },
  ]
}

/** The stretches that these cover, in order and apart from each other. */
function covered(spans: readonly Span[]) {
  const all: { from: number; to: number }[] = []
  for (const { from, to } of spans.toSorted((a, b) => a.from - b.from)) {
    const last = all.at(-1)
    if (last && from <= last.to) last.to = Math.max(last.to, to)
    else all.push({ from, to })
  }
  return all
}

const length = (spans: readonly Span[]) => covered(spans).reduce((sum, span) => sum + span.to - span.from, 0)

const lane = (key: string, name: string, bars: readonly Bar[], status?: Subagent.Status): Lane => ({
  key,
  name,
  status,
  bars: bars.toSorted((a, b) => a.from - b.from),
  ms: length(bars),
})

/** The parts of a bar that none of these stretches covers. */
function outside(bar: Bar, taken: readonly Span[]): Bar[] {
  const within = taken.filter((span) => span.to > bar.from && span.from < bar.to)
  return [bar.from, ...within.map((span) => span.to)]
    .map((from, index) => ({ ...bar, from, to: within[index]?.from ?? bar.to }))
    .filter((each) => each.to > each.from)
}

/** A lane for each of these subagents that has run. */
export function runLanes(statuses: readonly Subagent.Status[], entries: readonly Entry[], ageMs: number) {
  // A run is listed by its subagent and by that one's parent.
  const once = new Map(entries.filter((entry) => entry.kind === "subagent_run").map((entry) => [entry.id, entry]))
  const runs = Map.groupBy(once.values(), (entry) => entry.sessionID)
  return statuses.map((status) => {
    const bars = (runs.get(status.sessionID) ?? []).flatMap((entry) => barsOf(entry, ageMs, status))
    return lane(status.sessionID, status.description ?? "", bars, status)
  })
}

/** A lane for each tool that a subagent called, and one for the rest of its runs, in which its model had the turn. */
export function callLanes(status: Subagent.Status, entries: readonly Entry[], ageMs: number, whole: boolean) {
  const calls = entries.filter((entry) => entry.kind === "tool_call")
  const tools = [...Map.groupBy(calls, (entry) => entry.name)].map(([name, all]) =>
    lane(
      `tool ${name}`,
      all.length > 1 ? `${name} ×${all.length}` : name,
      all.flatMap((entry) => barsOf(entry, ageMs, status)),
    ),
  )
  const taken = covered(tools.flatMap((each) => each.bars))
  // Before the oldest call that was read, nothing is known of who had the turn.
  const unknown = whole ? [] : [{ from: 0, to: taken[0]?.from ?? 0 }]
  const rest = runLanes([status], entries, ageMs).flatMap(({ bars }) =>
    bars.flatMap((bar) => outside(bar, [...unknown, ...taken])),
  )
  return [...(rest.length > 0 ? [lane("model", "The model", rest)] : []), ...tools]
}

/** The index of the last of these ordered spans that starts by `time`, or -1. */
function lastStarted(spans: readonly Span[], time: number, low = 0, high = spans.length): number {
  if (low === high) return low - 1
  const middle = (low + high) >> 1
  return spans[middle].from <= time ? lastStarted(spans, time, middle + 1, high) : lastStarted(spans, time, low, middle)
}

/** A time axis without the pauses in which nothing ran, since a night between two runs would squeeze both to nothing. */
export function axisOf(lanes: readonly Lane[]) {
  const spans = covered(lanes.flatMap((each) => each.bars))
  const sum = { ms: 0 }
  const stretches = spans.map((span) => ({ ...span, end: (sum.ms += span.to - span.from) }))
  const percent = (time: number) => {
    const stretch = stretches[lastStarted(stretches, time)]
    return stretch && sum.ms > 0 ? (100 * (stretch.end - Math.max(0, stretch.to - time))) / sum.ms : 0
  }
  return { ms: sum.ms, percent }
}

/** Bars that start within a hundredth of the axis are drawn as one, in the colour of any trouble among them. */
export function placed({ bars }: Lane, axis: ReturnType<typeof axisOf>) {
  const groups = Map.groupBy(bars, (bar) => Math.floor(axis.percent(bar.from)))
  return [...groups.values()].map((group) => {
    const from = group[0].from
    const to = group.reduce((last, bar) => Math.max(last, bar.to), from)
    const { tone, note } = group.find((bar) => bar.tone === "error" || bar.tone === "warning") ?? group[0]
    return { left: axis.percent(from), width: axis.percent(to) - axis.percent(from), ms: length(group), tone, note }
  })
}
