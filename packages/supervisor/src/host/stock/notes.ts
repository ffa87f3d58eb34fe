export * as StockNotes from "./notes.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { DateTime } from "effect"
import { Hooks } from "#api/hooks"
import type { Note } from "#api/powers"

// A plugin cannot add a message to the history between two tries of a step. So a note is kept here while its run lasts,
// and put in its place in each request and each reading.

type Request = { messages: unknown[] }

export interface Placed {
  readonly message: SessionMessage.Synthetic
  /** The IDs of the messages that it follows. A request lacks a step that has nothing to show. */
  readonly after: { readonly inRequest: unknown; readonly inHistory: unknown }
}

const idOf = (message: unknown): unknown => Object(message).id

/** Adds a note to the end of a request, which was made from this history. */
export function add(note: Note, request: Request, history: readonly SessionMessage.Info[]): Placed {
  const after = { inRequest: request.messages.map(idOf).findLast(Boolean), inHistory: history.at(-1)?.id }
  const id = `${after.inHistory}n` as SessionMessage.ID
  Hooks.insert(request, note)
  return { message: { ...note, type: "synthetic", id, time: { created: DateTime.nowUnsafe() } }, after }
}

export function inRequest(notes: readonly Placed[], request: Request): void {
  for (const { message, after } of notes.toReversed()) {
    const start = request.messages.findLastIndex((each) => idOf(each) === after.inRequest)
    const next = request.messages.findIndex((each, index) => index > start && Object(each).role !== "tool")
    if (start >= 0) Hooks.insert(request, message, next < 0 ? undefined : next)
  }
}

export const inHistory = (notes: readonly Placed[], history: SessionMessage.Info[]): SessionMessage.Info[] =>
  notes.reduce((all, { message, after }) => {
    const index = all.findLastIndex(({ id }) => id === after.inHistory)
    return index < 0 ? all : all.toSpliced(index + 1, 0, message)
  }, history)
