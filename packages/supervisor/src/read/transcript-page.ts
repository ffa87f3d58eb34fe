export * as TranscriptPage from "./transcript-page.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect } from "effect"
import { SubagentText } from "../text.js"
import { SubagentFrame } from "./frame.js"
import type { SubagentHistory } from "./history.js"
import type { SubagentTranscript } from "./transcript.js"

export const DEFAULT_LIMIT = 20
// A page of long messages holds only a few, so the reading starts small and doubles.
const FIRST_BATCH = 4

/** The oldest point that has been shown. A step only ever appends, so the point stays valid while it writes. */
export interface Position {
  readonly messageID: SessionMessage.ID
  /** Absent if all of that message has been shown. */
  readonly within?: { readonly place: number; readonly offset: number }
}

export interface Page {
  /** Oldest first. */
  readonly blocks: readonly SubagentTranscript.Block[]
  readonly next?: Position
}

export interface Options {
  readonly from?: Position
  readonly limit?: number
  readonly full?: boolean
}

/** Gives the blocks of each message of a range, oldest first, and whether older messages exist. */
export type Load<E> = (range: SubagentHistory.Range) => Effect.Effect<
  {
    readonly messages: ReadonlyArray<{ id: SessionMessage.ID; blocks: readonly SubagentTranscript.Block[] }>
    readonly more: boolean
  },
  E
>

/** The part of a block that earlier pages have not shown. They showed everything from `from` on. */
function unseen(block: SubagentTranscript.Block, from: Position | undefined): SubagentTranscript.Block[] {
  if (!from?.within || block.messageID !== from.messageID || block.place < from.within.place) return [block]
  if (block.place > from.within.place || from.within.offset === 0 || block.text === undefined) return []
  return [{ ...block, text: block.text.slice(0, from.within.offset), total: block.text.length }]
}

const overflows = (blocks: readonly SubagentFrame.Block[]) =>
  blocks.reduce((length, block) => length + block.label.length + (block.text?.length ?? 0), 0) > SubagentText.PAGE.bytes

/** Reads backwards from a position, until it has `limit` messages or a full page. */
export const read = Effect.fnUntraced(function* <E>(
  load: Load<E>,
  { from, limit = DEFAULT_LIMIT, full }: Options,
): Effect.fn.Return<Page, E> {
  const blocks: SubagentTranscript.Block[] = []
  const at = { before: from?.messageID, inclusive: from?.within !== undefined, more: true, count: 0 }
  while (at.more && at.count < limit && !overflows(blocks)) {
    const batch = Math.min(limit - at.count, at.count + FIRST_BATCH)
    const { messages, more } = yield* load({ before: at.before, inclusive: at.inclusive, limit: batch })
    const found = messages.flatMap((message) => message.blocks).flatMap((block) => unseen(block, from))
    blocks.unshift(...(full ? found : found.map(SubagentFrame.abridge)))
    Object.assign(at, { before: messages[0]?.id, inclusive: false, more, count: at.count + messages.length })
  }
  const { page, rest } = SubagentFrame.take(blocks, SubagentText.PAGE)
  const oldest = page[0]
  const left = rest.at(-1)
  if (!oldest || (!left && !at.more)) return { blocks: page }
  const offset = left?.place === oldest.place ? (left.text?.length ?? 0) : 0
  const within = left?.messageID === oldest.messageID ? { place: oldest.place, offset } : undefined
  return { blocks: page, next: { messageID: oldest.messageID, within } }
})
