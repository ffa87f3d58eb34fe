export * as SubagentSearch from "./search.js"

import { createReadStream } from "node:fs"
import { stat } from "node:fs/promises"
import { Data, Effect } from "effect"
import { SubagentText } from "../text.js"
import { SubagentFrame } from "./frame.js"
import { SubagentPassages } from "./passages.js"
import type { TranscriptPage } from "./transcript-page.js"
import type { SubagentTranscript } from "./transcript.js"

export const MAX_QUERY = 500
const BATCH = 100
// More passages than this never fit in one page.
const MAX_LIMIT = 300
const CONTEXT = { short: 150, full: 2_000 }
// Unless the caller asks for more, a whole result stays under 4,000 bytes.
const SMALL_PAGE: SubagentText.Size = { ...SubagentText.PAGE, bytes: 3_500 }

export class QueryTooLongError extends Data.TaggedError("SubagentSearch.QueryTooLongError") {
  override readonly message = `"query" can have at most ${MAX_QUERY} characters. Search for a short phrase of it.`
}

export interface Page extends TranscriptPage.Page {
  /** How many unreadable parts of the history and deleted output files could not be searched. */
  readonly gaps?: number
}

type Scanner = ReturnType<typeof SubagentPassages.scanner>

/** Reads as much as the file holds now, since a command may write faster than it can be searched. */
const scanFile = (file: string, scanner: Scanner) =>
  Effect.tryPromise(async (signal) => {
    const { size } = await stat(file)
    if (size > 0)
      for await (const piece of createReadStream(file, { encoding: "utf8", end: size - 1, signal })) scanner.push(piece)
    return scanner.end()
  }).pipe(Effect.orElseSucceed(() => undefined))

const located = (block: SubagentTranscript.Block, passages: readonly SubagentPassages.Passage[], of = "") =>
  passages.toReversed().map(({ match, start, text }) => ({
    match,
    block: {
      time: block.time,
      messageID: block.messageID,
      place: block.place,
      label: `${block.label} | characters ${start + 1}-${start + text.length} of ${of || block.text?.length}`,
      text,
    },
  }))

/** Earlier pages have shown the matches of a block that start at or after this offset. */
function unseenUpTo(block: SubagentTranscript.Block, from: TranscriptPage.Position | undefined) {
  if (!from?.within || block.messageID !== from.messageID || block.place < from.within.place) return Infinity
  return block.place === from.within.place ? from.within.offset : 0
}

/** The newest passages before a position that contain `query`. It holds one batch of messages at a time. */
export const read = Effect.fnUntraced(function* <E>(
  load: TranscriptPage.Load<E>,
  { from, limit, full, ...options }: TranscriptPage.Options & { readonly query: string },
): Effect.fn.Return<Page, E | QueryTooLongError> {
  if (options.query.length > MAX_QUERY) return yield* new QueryTooLongError()
  const query = SubagentPassages.query(options.query, full ? CONTEXT.full : CONTEXT.short)
  const wanted = Math.min(limit ?? 10, MAX_LIMIT)
  const found: ReturnType<typeof located> = []
  const at = { before: from?.messageID, inclusive: from !== undefined, more: true, gaps: 0 }

  while (at.more && found.length <= wanted) {
    const { messages, more } = yield* load({ before: at.before, inclusive: at.inclusive, limit: BATCH })
    for (const block of messages.flatMap((message) => message.blocks).toReversed()) {
      if (found.length > wanted) break
      const scanner = () => SubagentPassages.scanner(query, wanted + 1 - found.length, unseenUpTo(block, from))
      const saved = block.file === undefined ? undefined : yield* scanFile(block.file, scanner())
      if (block.gap || (block.file !== undefined && !saved)) at.gaps++
      // The stored text is a part of the file plus opencode's remarks, so it is searched only if the file has no match.
      if (saved?.matched) found.push(...located(block, saved.passages, "the whole output"))
      else found.push(...located(block, scanner().end(block.text).passages))
    }
    Object.assign(at, { before: messages[0]?.id, inclusive: false, more })
  }

  const blocks = found.slice(0, wanted).map(({ block }) => block)
  const count = SubagentFrame.fitting(blocks, limit === undefined && !full ? SMALL_PAGE : SubagentText.PAGE)
  const oldest = count < found.length ? found[count - 1] : undefined
  return {
    blocks: blocks.slice(0, count).toReversed(),
    gaps: at.gaps,
    next: oldest && { messageID: oldest.block.messageID, within: { place: oldest.block.place, offset: oldest.match } },
  }
})
