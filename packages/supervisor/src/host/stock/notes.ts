export * as StockNotes from "./notes.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { DateTime } from "effect"
import { Hooks } from "#api/hooks"
import type { Note } from "#api/powers"

// A plugin cannot add a message to the history between two tries of a step. So a note is kept here, and put in its place
// in each later request and reading.

const KEPT_SESSIONS = 200

type Request = { readonly sessionID: string; messages: unknown[] }

interface Placed {
  readonly message: SessionMessage.Synthetic
  /** The IDs of the messages that it follows. A request lacks a step that has nothing to show. */
  readonly after: { readonly inRequest: unknown; readonly inHistory: unknown }
}

const idOf = (message: unknown): unknown => Object(message).id

export function make() {
  const notes = new Map<string | undefined, Placed[]>()

  return {
    /** Adds a note to the end of a request, whose history ends with the message `last`. */
    add(sessionID: string, note: Note, request: Pick<Request, "messages">, last: string | undefined): void {
      const after = { inRequest: request.messages.map(idOf).findLast(Boolean), inHistory: last }
      const time = { created: DateTime.nowUnsafe() }
      const earlier = notes.get(sessionID) ?? []
      notes.delete(sessionID)
      notes.set(sessionID, [
        ...earlier,
        { message: { ...note, type: "synthetic", id: `${last}n` as SessionMessage.ID, time }, after },
      ])
      if (notes.size > KEPT_SESSIONS) notes.delete(notes.keys().next().value)
      Hooks.insert(request, note)
    },

    inRequest(request: Request): void {
      for (const { message, after } of notes.get(request.sessionID)?.toReversed() ?? []) {
        const start = request.messages.findLastIndex((each) => idOf(each) === after.inRequest)
        const next = request.messages.findIndex((each, index) => index > start && Object(each).role !== "tool")
        if (start >= 0) Hooks.insert(request, message, next < 0 ? undefined : next)
      }
    },

    inHistory: (sessionID: string, history: SessionMessage.Info[]): SessionMessage.Info[] =>
      (notes.get(sessionID) ?? []).reduce((all, { message, after }) => {
        const index = all.findLastIndex(({ id }) => id === after.inHistory)
        return index < 0 ? all : all.toSpliced(index + 1, 0, message)
      }, history),
  }
}
