import type { Subagent } from "#api/subagent"
import { clip, quote } from "#view/clip"
import { descendants } from "#view/family"
import { pages } from "#view/pages"
import { dollars, dotted } from "#view/text"
import {
  callName,
  delays,
  endOf,
  ENDS,
  highlights,
  legend,
  lengthOf,
  merged,
  piecesOf,
  timeWords,
  USES,
  usesOf,
  workOf,
} from "#view/timeline"
import type { Highlight, Piece } from "#view/timeline"
import type { Context, Input } from "../context"
import { find } from "../find"
import { answer, columns, paint, remark } from "../output"

type Entry = Subagent.TimelineEntry

// The server ends a page sooner, when it is full.
const PAGE = 200
/** The room of a row's start, status and time, with the gaps between the columns. */
const FIXED = 36

async function read(context: Context, sessionID: string) {
  const all = await pages((cursor) => context.rpc.timeline({ sessionID, limit: PAGE, cursor }, context.here))
  return { entries: all.toReversed().flatMap((page) => page.entries), damaged: all.some((page) => page.damaged) }
}

/** Each cell shows the most urgent use that falls into it, so that a short trouble shows too. */
function bar(pieces: readonly Piece[], msPerCell: number) {
  const start = pieces[0]?.from ?? 0
  const cells = Math.ceil(lengthOf(pieces) / msPerCell)
  return Array.from({ length: cells }, (_, index) => {
    const from = start + index * msPerCell
    const within = pieces.filter((piece) => piece.to > from && piece.from < from + msPerCell)
    const { glyph, tone } = USES[usesOf(within)[0] ?? "work"]
    return paint(tone, glyph)
  }).join("")
}

const title = (status: Subagent.Status, width: number) =>
  `${quote(status.description ?? "", Math.max(8, width - 11))} ${status.sessionID.slice(-8)}`

function heading({ label, amount, what, status }: Highlight, width: number) {
  const who = status && `${what ? "in " : ""}${title(status, Math.floor(width * 0.4))}`
  const room = width - Bun.stringWidth(`${label}: ${dotted(amount, who)} · `)
  return `${paint("title", `${label}:`)} ${dotted(amount, what && clip(what, room), who)}`
}

function rows(entries: readonly Entry[], sessions: readonly Subagent.Status[], width: number) {
  const statuses = new Map(sessions.map((status) => [status.sessionID, status]))
  const cells = Math.max(8, Math.floor((width - FIXED) * 0.35))
  const room = Math.max(20, width - FIXED - cells)
  const msPerCell = Math.ceil(entries.reduce((most, entry) => Math.max(most, entry.durationMs ?? 0), 1) / cells)
  const table = columns(
    entries.map((entry) => {
      const status = statuses.get(entry.sessionID ?? "")
      return [
        paint("muted", new Date(entry.startedAt).toLocaleTimeString([], { hourCycle: "h23" })),
        status ? `run ${title(status, room - 4)}` : clip(callName(entry), room),
        paint(ENDS[entry.status].tone, endOf(entry)),
        timeWords(workOf(piecesOf(entry)), [entry]),
        bar(piecesOf(entry), msPerCell),
      ]
    }),
  )
  const day = (entry?: Entry) => entry && new Date(entry.startedAt).toLocaleDateString()
  const lastRuns = new Map(entries.map((entry) => [entry.sessionID, entry]))
  return entries.flatMap((entry, index) => {
    const cost = lastRuns.get(entry.sessionID) === entry && dollars(statuses.get(entry.sessionID ?? "")?.cost ?? 0)
    // A loop is named once, by its run. Its calls are drawn as part of it.
    const named = delays(piecesOf(entry)).filter(({ use }) => use !== "loop" || entry.kind === "subagent_run")
    const notes = [...named.map(({ text }) => text), cost && `${cost} in all`, entry.errorSummary]
    const lines = Bun.stringWidth(dotted(...notes)) > width - 12 ? notes : [dotted(...notes)]
    return [
      ...(day(entry) === day(entries[index - 1]) ? [] : [paint("muted", day(entry) ?? "")]),
      table[index] ?? "",
      ...lines.flatMap((line) => (line ? [" ".repeat(12) + paint("muted", clip(line, width - 12))] : [])),
    ]
  })
}

export async function timeline(context: Context, input: Input<"timeline">) {
  const { sessionID } = await find(context, input.id)
  const own = await read(context, sessionID)
  const { sessions } = await context.rpc.snapshot({ sessionID }, context.here)
  const below = descendants(sessions, sessionID)
  const parents = below.filter((status) => status.subtree && input.format !== "json")
  const theirs = await Promise.all(parents.map((status) => read(context, status.sessionID)))
  await answer(input.format, own.entries, () => {
    const width = process.stdout.columns || 120
    const entries = merged([own, ...theirs].map((each) => each.entries)).toSorted((a, b) =>
      a.startedAt.localeCompare(b.startedAt),
    )
    const keys = legend(entries.flatMap((entry) => piecesOf(entry))).map(
      ({ use, text }) => `${paint(USES[use].tone, USES[use].glyph)} ${text}`,
    )
    const perLine = Math.floor(width / 20) || 1
    const key = keys.flatMap((_, at) => (at % perLine === 0 ? [keys.slice(at, at + perLine).join("  ")] : []))
    // The answers come last, where a long list leaves them on the screen.
    return [rows(entries, sessions, width), key, highlights(entries, below).map((each) => heading(each, width))]
      .filter((lines) => lines.length > 0)
      .flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines))
  })
  if (own.damaged) remark("A stored message is damaged, so tool calls may be missing.")
  if (own.entries.length === 0) remark("It has no tool calls or runs yet.")
}
