export * as SubagentCheckpoint from "./checkpoint.js"

import { deflateSync, inflateSync } from "node:zlib"
import { Effect, Schema } from "effect"
import { SubagentStorage } from "./storage.js"

// SQLite writes whole pages, so to shrink less than a few of them saves nothing.
const PACK_FROM = 16_384

/** What was added to one part of a step since the checkpoint before. */
const Piece = Schema.Struct({ part: Schema.String, offset: Schema.Int, text: Schema.String })
export type Piece = typeof Piece.Type

const Stored = Schema.Struct({
  pieces: Schema.optionalKey(Schema.Array(Piece)),
  /** In place of `pieces`: their JSON, deflated and then in Base64. */
  packed: Schema.optionalKey(Schema.String),
})
const decode = SubagentStorage.decoder(Stored)
const decodePieces = Schema.decodeUnknownEffect(Schema.fromJsonString(Schema.Array(Piece)))

/** A checkpoint reaches the disk twice, in SQLite's log and in its file, and is mostly deleted unread. */
export function pack(pieces: readonly Piece[]): typeof Stored.Type {
  if (pieces.reduce((sum, piece) => sum + piece.text.length, 0) < PACK_FROM) return { pieces }
  return { packed: deflateSync(JSON.stringify(pieces), { level: 1 }).toString("base64") }
}

/** The pieces of a stored checkpoint. One that is damaged has none. */
export const read = Effect.fnUntraced(function* (entry: SubagentStorage.Entry): Effect.fn.Return<readonly Piece[]> {
  const { pieces = [], packed } = (yield* decode(entry)) ?? {}
  if (packed === undefined) return pieces
  return yield* Effect.try(() => inflateSync(Buffer.from(packed, "base64")).toString()).pipe(
    Effect.flatMap(decodePieces),
    Effect.catch(() => Effect.as(Effect.logWarning("skipping unreadable subagent data", { key: entry.key }), [])),
  )
})
