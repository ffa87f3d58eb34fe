import type { Subagent } from "#api/subagent"
import { totalCost } from "./look"
import { dollars, dotted, span } from "./text"

type Entry = Subagent.TimelineEntry

/** What time is spent on, and the character that draws it in a terminal. Where two overlap, the first is shown. */
export const USES = {
  person: { word: "waiting for a person", glyph: "?", tone: "warning" },
  silence: { word: "silent", glyph: "·", tone: "error" },
  retry: { word: "retrying", glyph: "/", tone: "warning" },
  parent: { word: "waiting for its parent", glyph: "─", tone: "muted" },
  subagents: { word: "waiting for subagents", glyph: "─", tone: "muted" },
  slot: { word: "waiting for a slot", glyph: "─", tone: "muted" },
  loop: { word: "looping", glyph: "o", tone: "error" },
  work: { word: "at work", glyph: "█", tone: "info" },
} as const satisfies Record<Subagent.Span["kind"] | "work", object>
export type Use = keyof typeof USES

const ORDER = Object.keys(USES) as Use[]

export const ENDS = {
  queued: { word: "being written", tone: "muted" },
  running: { word: "running", tone: "info" },
  succeeded: { word: "succeeded", tone: "success" },
  failed: { word: "failed", tone: "error" },
  timed_out: { word: "timed out", tone: "error" },
  cancelled: { word: "cancelled", tone: "muted" },
} as const satisfies Record<Entry["status"], object>

export const endOf = (entry: Entry) => (entry.cutOff ? "cut off" : ENDS[entry.status].word)

export const isOpen = (entry: Entry) => entry.status === "running" || entry.status === "queued"

/** Its times are milliseconds on the server's clock. */
export interface Piece {
  readonly from: number
  readonly to: number
  readonly use: Use
  /** Of a loop. */
  readonly times?: number
}

/** An entry's time, cut where its use changes. What is open has gone on for `ageMs` since it was read. */
export function piecesOf(entry: Entry, ageMs = 0): Piece[] {
  const start = Date.parse(entry.startedAt)
  const end = start + (entry.durationMs ?? 0) + (isOpen(entry) ? ageMs : 0)
  const spans = (entry.spans ?? [])
    .map(({ kind, startedAt, durationMs, open, times }) => {
      const from = Date.parse(startedAt)
      return { use: kind, from, to: open ? end : from + durationMs, times }
    })
    .toSorted((a, b) => ORDER.indexOf(a.use) - ORDER.indexOf(b.use))
  const cuts = [...new Set([start, ...spans.flatMap(({ from, to }) => [from, to])])]
    .filter((at) => at === start || at < end)
    .toSorted((a, b) => a - b)
  return cuts.map((from, index) => {
    const { use = "work", times } = spans.find((each) => each.from <= from && from < each.to) ?? {}
    return { from, to: cuts[index + 1] ?? end, use, times }
  })
}

/** The stretches that these cover, in order and apart from each other. */
export function covered(stretches: readonly Pick<Piece, "from" | "to">[]) {
  const all: { from: number; to: number }[] = []
  for (const { from, to } of stretches.toSorted((a, b) => a.from - b.from)) {
    const last = all.at(-1)
    if (last && from <= last.to) last.to = Math.max(last.to, to)
    else all.push({ from, to })
  }
  return all
}

export const lengthOf = (stretches: readonly Pick<Piece, "from" | "to">[]) =>
  covered(stretches).reduce((sum, { from, to }) => sum + to - from, 0)

/** How much of this time was no waiting. */
export const workOf = (pieces: readonly Piece[]) =>
  lengthOf(pieces.filter(({ use }) => use === "work" || use === "loop"))

/** The time of these entries. A restart may have cut them off, and then it is a lower bound, or unknown. */
export function timeWords(ms: number, entries: readonly Entry[]) {
  if (entries.every((entry) => entry.durationMs === undefined)) return "unknown"
  return entries.some((entry) => entry.cutOff) ? `≥ ${span(ms)}` : span(ms)
}

/** What was no plain work, such as "2m 3s waiting for a person". */
export const delays = (pieces: readonly Piece[]) =>
  ORDER.flatMap((use) => {
    const own = pieces.filter((piece) => piece.use === use)
    if (use === "work" || own.length === 0) return []
    const times = own.reduce((most, piece) => Math.max(most, piece.times ?? 0), 0)
    return [{ use, text: `${span(lengthOf(own))} ${USES[use].word}${times > 0 ? ` (one call ${times} times)` : ""}` }]
  })

export const callName = ({ name, target }: Pick<Entry, "name" | "target">) => (target ? `${name} ${target}` : name)

/** The timeline of a session and those of the parents below it. A run is in its subagent's and in that one's parent's. */
export const merged = (timelines: readonly (readonly Entry[])[]) => [
  ...new Map(
    timelines
      .flatMap((entries, index) => entries.filter((entry) => index === 0 || entry.kind === "subagent_run"))
      .map((entry) => [`${entry.id} ${entry.startedAt}`, entry]),
  ).values(),
]

/** One answer at the head of a timeline. */
export interface Highlight {
  readonly label: string
  readonly amount: string
  /** A model's text. */
  readonly what?: string
  /** The subagent that it is about, unless that is the timeline's own. */
  readonly status?: Subagent.Status
}

const top = <Item>(items: readonly Item[], measure: (item: Item) => number) =>
  items.filter((item) => measure(item) > 0).toSorted((a, b) => measure(b) - measure(a))[0]

type Call = NonNullable<Entry["slowest"]> & { readonly entry: Entry; readonly status?: Subagent.Status }

function slowest(entries: readonly Entry[], below: readonly Subagent.Status[], ageMs: number): Highlight | undefined {
  const statuses = new Map(below.map((status) => [status.sessionID, status]))
  const calls = entries.flatMap((entry): Call[] => {
    const status = statuses.get(entry.sessionID ?? "")
    if (status) return entry.slowest ? [{ ...entry.slowest, entry, status }] : []
    // A root's calls are left out, since nothing says how long they waited.
    const own = entry.kind === "tool_call" && entry.parentID && !entry.spans?.some(({ kind }) => kind === "subagents")
    return own ? [{ ...entry, workMs: workOf(piecesOf(entry, ageMs)), entry, status }] : []
  })
  const call = top(calls, ({ workMs }) => workMs)
  return (
    call && {
      label: "Slowest call",
      amount: timeWords(call.workMs, [call.entry]),
      what: callName(call),
      status: call.status,
    }
  )
}

function dearest(below: readonly Subagent.Status[]): Highlight | undefined {
  const status = top(below, ({ cost }) => cost)
  return status && { label: "Cost most", amount: `${dollars(status.cost)} of ${dollars(totalCost(below))}`, status }
}

/** Which call was slowest, and which of the subagents `below` cost most. `entries` are `merged`. */
export const highlights = (entries: readonly Entry[], below: readonly Subagent.Status[], ageMs = 0): Highlight[] =>
  [slowest(entries, below, ageMs), dearest(below)].filter((each) => each !== undefined)

/** The uses that these pieces have, most urgent first. */
export const usesOf = (pieces: readonly Piece[]) => ORDER.filter((use) => pieces.some((piece) => piece.use === use))

/** The same for a legend, where those that look alike share an item. */
export function legend(pieces: readonly Piece[]) {
  const used = usesOf(pieces).toReversed()
  const alike = (use: Use) => used.filter((other) => USES[other].glyph === USES[use].glyph)
  return used
    .filter((use) => alike(use)[0] === use)
    .map((use) => ({ use, text: alike(use).length > 1 ? "waiting for other agents" : USES[use].word }))
}

/** How some of these entries went wrong, such as "2 failed". */
export function mishaps(entries: readonly Entry[]) {
  const ends = entries.filter((entry) => !isOpen(entry) && entry.status !== "succeeded").map(endOf)
  const amount = (end: string) => (entries.length > 1 ? `${ends.filter((each) => each === end).length} ` : "")
  return dotted(...[...new Set(ends)].map((end) => amount(end) + end))
}
