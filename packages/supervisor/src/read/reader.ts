export * as SubagentReader from "./reader.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Data, Effect } from "effect"
import type { Session } from "@opencode/schema/session"
import { Host } from "../host/host.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { SubagentDraft } from "../store/draft.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOwner } from "../store/owner.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentTimings } from "../store/timings.js"
import { SubagentHistory } from "./history.js"
import { SubagentSearch } from "./search.js"
import { ShellOutput } from "../store/shell-output.js"
import { TimelinePage } from "./timeline-page.js"
import { SubagentTimeline } from "./timeline.js"
import { TranscriptPage } from "./transcript-page.js"
import { SubagentTranscript } from "./transcript.js"

/** The message that a position names has been deleted, as a revert does. The reading has to start again. */
export class StalePositionError extends Data.TaggedError("SubagentReader.StalePositionError") {}

export interface ContextSize {
  readonly messages: number
  readonly bytes: number
  /** What the provider counted for the last finished step, or 0. */
  readonly tokens: number
  /** A stored message is damaged, so opencode cannot continue this session. */
  readonly damaged: boolean
}

/** The first page fixes where the context starts, so a compaction in between changes no later page. */
export interface ContextPosition extends TranscriptPage.Position {
  readonly first?: SessionMessage.ID
  readonly size: ContextSize
}

function measure(messages: readonly SessionMessage.Info[], damaged: boolean) {
  const visible = messages.map(SubagentTranscript.visible).filter((blocks) => blocks.length > 0)
  const bytes = visible.flat().reduce((sum, block) => sum + Buffer.byteLength(block.text ?? ""), 0)
  const used = messages.flatMap((message) => (message.type === "assistant" && message.tokens) || []).at(-1)
  const tokens = used ? used.input + used.cache.read + used.cache.write + used.output + used.reasoning : 0
  return { first: visible[0]?.[0]?.messageID, size: { messages: visible.length, bytes, tokens, damaged } }
}

export type Reader = Effect.Success<typeof make>

/**
 * Reads any session, a page at a time, newest page first. It checks no access and keeps no state: a page comes with
 * the position `next`, plain data that the caller passes as `from` to get the page after it.
 */
export const make = Effect.gen(function* () {
  const { session: sessions } = yield* Host.Service
  const drafts = yield* SubagentDraft.Service
  const ledger = yield* SubagentLedger.Service
  const registry = yield* RunRegistry.Service
  const timings = yield* SubagentTimings.Service
  const shellOutput = yield* ShellOutput.make

  const load = (sessionID: Session.ID, range: SubagentHistory.Range) =>
    SubagentHistory.page(sessions, { ...range, sessionID }).pipe(
      Effect.filterOrFail(
        (page) => range.before === undefined || page.messages.length > 0,
        () => new StalePositionError(),
      ),
    )

  const transcript = Effect.fnUntraced(function* (sessionID: Session.ID, range: SubagentHistory.Range) {
    const { drafted, more } = yield* drafts.attach(sessionID, load(sessionID, range))
    const shells = yield* shellOutput.of(
      sessionID,
      drafted.map(({ message }) => message.id),
    )
    const messages = drafted.map((each) => ({
      id: each.message.id,
      blocks: SubagentTranscript.blocks({ ...each, shells: shells.get(each.message.id) }),
    }))
    return { messages, more }
  })

  /** With `query`, the blocks are the passages that contain it, and `limit` counts those. */
  const messages = Effect.fn("SubagentReader.messages")(function* (
    sessionID: Session.ID,
    { query, ...options }: TranscriptPage.Options & { readonly query?: string },
  ) {
    const source = (range: SubagentHistory.Range) => transcript(sessionID, range)
    const page: SubagentSearch.Page = query
      ? yield* SubagentSearch.read(source, { ...options, query })
      : yield* TranscriptPage.read(source, options)
    return page
  })

  const extent = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const whole = yield* SubagentHistory.context(sessions, sessionID)
    if (whole) return measure(whole, false)
    const start = (found: readonly SessionMessage.Info[]) => found.findLastIndex(SubagentHistory.isCompaction)
    return measure(yield* SubagentHistory.backTo(sessions, sessionID, start), true)
  })

  const context = Effect.fn("SubagentReader.context")(function* (
    sessionID: Session.ID,
    options: { readonly from?: ContextPosition; readonly full?: boolean },
  ) {
    const { first, size } = options.from ?? (yield* extent(sessionID))
    const visible = Effect.fnUntraced(function* (range: SubagentHistory.Range) {
      const { messages, more } = yield* load(sessionID, range)
      const start = messages.findIndex((message) => message.id === first)
      const kept = messages.slice(Math.max(0, start))
      // What a compaction has kept word for word comes only with the whole context.
      const [head] = (kept[0]?.type === "compaction" && (yield* SubagentHistory.context(sessions, sessionID))) || []
      const shown = kept.map((message) => (message.id === head?.id ? head : message))
      return {
        messages: shown.map((message) => ({ id: message.id, blocks: SubagentTranscript.visible(message) })),
        more: more && start < 0,
      }
    })
    const { blocks, next } = yield* TranscriptPage.read(visible, { ...options, limit: first ? Infinity : 0 })
    return { size, blocks, next: next && ({ ...next, first, size } satisfies ContextPosition) }
  })

  const liveness = Effect.fnUntraced(function* (row: SubagentRows.Row) {
    const info = registry.get(row.id)
    const alive = RunState.executes(info) || (yield* SubagentOwner.elsewhere(row.ledger.owner))
    return { alive, lastActivity: info?.heard?.wall }
  })

  /** The ends of a child's runs, oldest first. The ledger spares reading more than their markers, if it has them all. */
  const ends = Effect.fnUntraced(
    function* (row: SubagentRows.Row) {
      const own = (message: SessionMessage.Info) => SubagentHistory.createdAt(message) >= row.created
      const markers = yield* SubagentHistory.unlessDamaged(sessions.messages({ sessionID: row.id, type: "idle" }))
      const since = SubagentRows.runs(row)[0]?.startedAt ?? Infinity
      const known = markers?.filter(own).every((marker) => SubagentHistory.createdAt(marker) >= since)
      const messages =
        markers && known ? markers.toReversed() : yield* SubagentHistory.backTo(sessions, row.id, () => -1)
      const found: SubagentTimeline.End[] = []
      const run: { startedAt?: number } = {}
      for (const message of messages.filter((each) => own(each) && !SubagentHistory.isDamaged(each))) {
        const at = SubagentHistory.createdAt(message)
        if (message.type === "idle") found.push({ startedAt: run.startedAt ?? at, endedAt: at, marker: message })
        run.startedAt = message.type === "idle" ? undefined : (run.startedAt ?? at)
      }
      const lost = row.idle > (found.at(-1)?.endedAt ?? row.created)
      return lost ? [...found, { startedAt: run.startedAt ?? row.idle, endedAt: row.idle }] : found
    },
    Effect.orElseSucceed(() => []),
  )

  const runs = (rows: readonly SubagentRows.Row[]) =>
    Effect.map(
      Effect.forEach(rows, (row) =>
        Effect.zipWith(ends(row), liveness(row), (markers, live) =>
          SubagentTimeline.runs(timings.live(row), markers, live),
        ),
      ),
      (all) => all.flat(),
    )

  /** `children` are those whose runs are listed. */
  const timeline = Effect.fn("SubagentReader.timeline")(function* (
    sessionID: Session.ID,
    options: TimelinePage.Options,
    children: readonly SubagentRows.Row[],
  ) {
    const row = yield* ledger.get(sessionID)
    const own = row?.parentID ? yield* runs([row]) : []
    const live = row ? yield* liveness(row) : { alive: false }
    const below = yield* runs(children)
    return yield* TimelinePage.read(
      {
        load: (range) => load(sessionID, range),
        call: (part) => SubagentTimeline.call(part, own, live),
        runs: [...own, ...below],
      },
      options,
    )
  })

  return { messages, context, timeline }
})
