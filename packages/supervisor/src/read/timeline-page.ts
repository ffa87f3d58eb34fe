export * as TimelinePage from "./timeline-page.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Clock, Effect } from "effect"
import { SubagentText } from "../text.js"
import { SubagentHistory } from "./history.js"
import { SubagentTimeline } from "./timeline.js"

export const DEFAULT_LIMIT = 30
// More entries than this never fit in one page.
const MAX_LIMIT = 250

/** The newest call and the newest run that have yet to be shown. Each is absent when none is left. */
export interface Position {
  readonly call?: { readonly messageID: SessionMessage.ID; readonly index: number }
  readonly run?: { readonly startedAt: number; readonly id: string }
}

export interface Page {
  /** Oldest first. */
  readonly entries: readonly SubagentTimeline.Entry[]
  /** A stored message could not be read, so calls may be missing. */
  readonly damaged: boolean
  readonly next?: Position
}

export interface Options {
  readonly from?: Position
  readonly limit?: number
}

interface Source<E> {
  readonly load: (
    range: SubagentHistory.Range,
  ) => Effect.Effect<{ messages: readonly SessionMessage.Info[]; more: boolean }, E>
  readonly call: (part: SessionMessage.AssistantTool) => SubagentTimeline.Item
  readonly runs: readonly SubagentTimeline.Item[]
}

type Candidate = Position & { readonly item: SubagentTimeline.Item }

const newestFirst = (a: NonNullable<Position["run"]>, b: NonNullable<Position["run"]>) =>
  b.startedAt - a.startedAt || b.id.localeCompare(a.id)

/** At least `wanted` calls if there are so many, newest first. */
const calls = Effect.fnUntraced(function* <E>(source: Source<E>, from: Position | undefined, wanted: number) {
  const found: Candidate[] = []
  const start = from?.call
  const at = { before: start?.messageID, inclusive: start !== undefined, more: !from || !!start, damaged: false }
  while (at.more && found.length < wanted) {
    const { messages, more } = yield* source.load({ before: at.before, inclusive: at.inclusive })
    const older = messages.flatMap((message) =>
      SubagentHistory.toolCalls(message)
        .slice(0, start?.messageID === message.id ? start.index + 1 : undefined)
        .map((part, index) => ({ item: source.call(part), call: { messageID: message.id, index } })),
    )
    found.push(...older.toReversed())
    at.damaged ||= messages.some(SubagentHistory.isDamaged)
    Object.assign(at, { before: messages[0]?.id, inclusive: false, more })
  }
  return { found, damaged: at.damaged }
})

/** Merges a session's calls, which are read backwards, with its runs, which are few and all known. */
export const read = Effect.fnUntraced(function* <E>(
  source: Source<E>,
  { from, limit = DEFAULT_LIMIT }: Options,
): Effect.fn.Return<Page, E> {
  const wanted = Math.min(limit, MAX_LIMIT)
  const { found, damaged } = yield* calls(source, from, wanted + 1)
  const runs = source.runs
    .filter((item) => !from || (from.run && newestFirst(from.run, item) <= 0))
    .toSorted(newestFirst)
    .map((item): Candidate => ({ item, run: { startedAt: item.startedAt, id: item.id } }))
  const merged = merge(found, runs)
  const now = yield* Clock.currentTimeMillis
  const entries = merged.slice(0, wanted).map(({ item }) => SubagentTimeline.entry(item, now))
  const shown = SubagentText.fitting(entries.map(SubagentText.json))
  const rest = merged.slice(shown)
  const next = { call: rest.find((each) => each.call)?.call, run: rest.find((each) => each.run)?.run }
  return { entries: entries.slice(0, shown).toReversed(), damaged, next: rest.length > 0 ? next : undefined }
})

// The calls keep the order of the store even if the clock was set back, since their position relies on it.
function merge(calls: readonly Candidate[], runs: readonly Candidate[]): Candidate[] {
  const waiting = [...runs]
  const newerThan = ({ item }: Candidate) =>
    waiting.splice(0, waiting.findLastIndex((run) => run.item.startedAt >= item.startedAt) + 1)
  return [...calls.flatMap((call) => [...newerThan(call), call]), ...waiting]
}
