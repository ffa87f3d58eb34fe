import type { Subagent } from "#api/subagent"
import type { Tone } from "#view/look"
import { callName, covered, ENDS, lengthOf, piecesOf, USES, workOf, type Piece } from "#view/timeline"

export interface Bar extends Piece {
  readonly tone: Tone
}

type Span = Pick<Bar, "from" | "to">
type Entry = Subagent.TimelineEntry

export interface Lane {
  readonly key: string
  readonly name: string
  /** Of a subagent's lane. */
  readonly status?: Subagent.Status
  readonly entries: readonly Entry[]
  readonly bars: readonly Bar[]
  /** The time of its work, without any waiting. */
  readonly ms: number
}

/** Work that went wrong has the colour of how it ended. */
const barsOf = (entries: readonly Entry[], ageMs: number): Bar[] =>
  entries.flatMap((entry) =>
    piecesOf(entry, ageMs).map((piece) => ({
      ...piece,
      tone: (piece.use === "work" && entry.status !== "succeeded" ? ENDS[entry.status] : USES[piece.use]).tone,
    })),
  )

const lane = (key: string, name: string, entries: readonly Entry[], bars: readonly Bar[]): Lane => ({
  key,
  name,
  entries,
  bars: bars.toSorted((a, b) => a.from - b.from),
  ms: workOf(bars),
})

/** The parts of a bar that none of these stretches covers. */
function outside(bar: Bar, taken: readonly Span[]): Bar[] {
  const within = taken.filter((span) => span.to > bar.from && span.from < bar.to)
  return [bar.from, ...within.map((span) => span.to)]
    .map((from, index) => ({ ...bar, from, to: within[index]?.from ?? bar.to }))
    .filter((each) => each.to > each.from)
}

/** A lane for each of these subagents. */
export function runLanes(statuses: readonly Subagent.Status[], entries: readonly Entry[], ageMs: number): Lane[] {
  const runs = Map.groupBy(entries, (entry) => entry.sessionID)
  return statuses.map((status) => {
    const own = runs.get(status.sessionID) ?? []
    return { ...lane(status.sessionID, status.description ?? "", own, barsOf(own, ageMs)), status }
  })
}

/** A lane for each call of a subagent with its repeats, and one for the rest of its runs. */
export function callLanes(status: Subagent.Status, entries: readonly Entry[], ageMs: number, whole: boolean) {
  const calls = entries.filter((entry) => entry.kind === "tool_call")
  const tools = [...Map.groupBy(calls, callName)].map(([name, all]) =>
    lane(`tool ${name}`, all.length > 1 ? `${all.length}× ${name}` : name, all, barsOf(all, ageMs)),
  )
  const taken = covered(tools.flatMap((each) => each.bars))
  // Before the oldest call that was read, nothing is known of who had the turn.
  const unknown = whole ? [] : [{ from: 0, to: taken[0]?.from ?? 0 }]
  const runs = entries.filter((entry) => entry.sessionID === status.sessionID)
  const rest = barsOf(runs, ageMs).flatMap((bar) => outside(bar, [...unknown, ...taken]))
  return [...(rest.length > 0 ? [lane("model", "The model", runs, rest)] : []), ...tools]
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

/** Bars that look the same and start within a hundredth of the axis are drawn as one. Trouble is drawn last, on top. */
export function placed({ bars }: Lane, axis: ReturnType<typeof axisOf>) {
  const groups = Map.groupBy(bars, (bar) => `${Math.floor(axis.percent(bar.from))} ${bar.use} ${bar.tone}`)
  const trouble = ({ tone }: { tone: Tone }) => Number(tone === "error" || tone === "warning")
  return [...groups.values()]
    .map((group) => {
      const { from, use, tone } = group[0]
      const to = group.reduce((last, bar) => Math.max(last, bar.to), from)
      return { left: axis.percent(from), width: axis.percent(to) - axis.percent(from), ms: lengthOf(group), use, tone }
    })
    .toSorted((a, b) => trouble(a) - trouble(b))
}
