export * as StockStreams from "./streams.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import { Effect, Option } from "effect"
import { createParser } from "eventsource-parser"
import type { Hooks } from "#api/hooks"
import type { ConfigEntry, Event } from "#api/powers"
import { StockToolStreaming } from "./tool-streaming.js"

// Stock publishes nothing of a tool's input until all of it has arrived. So that is read from the provider's stream.

/** What the three protocols that stream a call's input say of it. Each names a call by its place after the first time. */
interface Chunk {
  readonly type?: string
  readonly choices?: ReadonlyArray<{
    readonly delta?: {
      readonly tool_calls?: ReadonlyArray<{ index?: number; id?: string; function?: { arguments?: string } }>
    }
  }>
  readonly index?: number
  readonly content_block?: { readonly id?: string }
  readonly item?: { readonly id?: string; readonly call_id?: string }
  readonly item_id?: string
  readonly delta?: string | { readonly partial_json?: string }
}

interface Piece {
  readonly place: unknown
  readonly callID?: string
  readonly text?: string
}

const MENTIONS_A_CALL = /tool_calls|tool_use|partial_json|function_call/

export function pieces(data: string): Piece[] {
  const chunk: Chunk =
    (MENTIONS_A_CALL.test(data) && Option.getOrUndefined(Option.liftThrowable(JSON.parse)(data))) || {}
  const { type, delta } = chunk
  if (type === "content_block_start") return [{ place: chunk.index, callID: chunk.content_block?.id }]
  if (type === "content_block_delta") return [{ place: chunk.index, text: Object(delta).partial_json }]
  if (type === "response.output_item.added") return [{ place: chunk.item?.id, callID: chunk.item?.call_id }]
  if (type === "response.function_call_arguments.delta") return [{ place: chunk.item_id, text: String(delta) }]
  const calls = chunk.choices?.[0]?.delta?.tool_calls ?? []
  return Array.from(calls, (call) => ({ place: call.index, callID: call.id, text: call.function?.arguments }))
}

/** One response. Its bytes are seen before opencode has read them, so a call's text waits until that has announced it. */
interface Reading {
  readonly ids: Map<unknown, string>
  readonly early: Map<string, string>
  readonly announced: Set<string>
}

export function make(hooks: Hooks.Interface) {
  const readings = new Map<string, Reading>()

  const begin = (sessionID: string) =>
    void readings.set(sessionID, { ids: new Map(), early: new Map(), announced: new Set() })

  function read(sessionID: string, data: string) {
    const reading = readings.get(sessionID)
    for (const { place, text, ...piece } of reading ? pieces(data) : []) {
      if (piece.callID) reading?.ids.set(place, piece.callID)
      const callID = reading?.ids.get(place)
      if (!reading || !callID || typeof text !== "string" || text === "") continue
      if (reading.announced.has(callID)) hooks.send("input", { sessionID, callID, text })
      else reading.early.set(callID, (reading.early.get(callID) ?? "") + text)
    }
  }

  function see(event: Event): void {
    if (event.type === "session.step.ended" || event.type === "session.step.failed")
      readings.delete(event.data.sessionID)
    if (event.type !== "session.tool.input.started") return
    const { sessionID, id: callID } = event.data
    const reading = readings.get(sessionID)
    const text = reading?.early.get(callID)
    reading?.announced.add(callID)
    reading?.early.delete(callID)
    if (text) hooks.send("input", { sessionID, callID, text })
  }

  const register = Effect.fnUntraced(function* (
    ctx: Context,
    entries: readonly ConfigEntry[],
    isChild: (id: string) => boolean,
  ) {
    const watched = ({ sessionID, kind }: { sessionID: string; kind: string }) =>
      kind === "primary" && isChild(sessionID)
    yield* StockToolStreaming.register(ctx, entries, watched)

    yield* ctx.session.hook("model.request", (event) =>
      Effect.sync(() => (watched(event) ? begin(event.sessionID) : undefined)),
    )
    yield* ctx.session.hook("http.request", (event) =>
      Effect.sync(() => (watched(event) ? hooks.send("bytes", { sessionID: event.sessionID, sent: true }) : undefined)),
    )
    yield* ctx.session.hook("experimental.ws.receive", (event) =>
      Effect.sync(() => (watched(event) ? read(event.sessionID, event.frame) : undefined)),
    )
    yield* ctx.session.hook("http.response", (event) =>
      Effect.sync(() => {
        const { sessionID, response } = event
        if (!watched(event) || !response.ok || !response.body) return
        const decoder = new TextDecoder()
        const parser = createParser({ onEvent: ({ data }) => read(sessionID, data) })
        const tap = new TransformStream<Uint8Array, Uint8Array>({
          transform(bytes, stream) {
            hooks.send("bytes", { sessionID, sent: false })
            parser.feed(decoder.decode(bytes, { stream: true }))
            stream.enqueue(bytes)
          },
        })
        event.response = new Response(response.body.pipeThrough(tap), response)
      }),
    )
  })

  return { see, register }
}
