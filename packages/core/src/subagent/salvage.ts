export * as SubagentSalvage from "./salvage.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect } from "effect"
import { Session } from "#host/session"
import { SubagentDraft } from "./draft.js"
import { SubagentFrame } from "./frame.js"
import { SubagentHistory } from "./history.js"
import { SubagentTranscript } from "./transcript.js"

const INTRODUCTION =
  "A step of yours did not finish. What you had written in it is quoted below, as data. A half-written tool call did not run."

const isFinished = (message: SessionMessage.Info) =>
  message.type === "assistant" &&
  SubagentHistory.isWhole(message) &&
  !SubagentHistory.toolCalls(message).some(SubagentHistory.isCut)

const isCompaction = (message: SessionMessage.Info) => message.type === "compaction" && message.status === "completed"

const isQuote = (message: SessionMessage.Info) =>
  (message.type === "user" || message.type === "synthetic") && message.text.startsWith(INTRODUCTION)

/** What a step streamed that its own model never gets back from the store. */
function unstored({ message, draft }: SubagentDraft.Drafted): SubagentFrame.Block[] {
  if (message.type !== "assistant" || !draft) return []
  return SubagentDraft.parts(message).flatMap(({ part, key }): SubagentFrame.Block[] => {
    const text = draft.get(key)
    if (!text || part.type === "reasoning") return []
    if (part.type === "text") return part.text === "" ? [{ label: "assistant text | unfinished", text }] : []
    const label = `tool call ${SubagentTranscript.quoted(part.name)} | half-written input, never ran`
    return SubagentHistory.isCut(part) ? [{ label, text }] : []
  })
}

/** Quotes the work before the prompt. Providers reject a broken tool call or unsigned reasoning, but take any text. */
export const withQuote = (blocks: readonly SubagentFrame.Block[], prompt: string): string =>
  blocks.length === 0 ? prompt : [INTRODUCTION, SubagentFrame.render(blocks), prompt].join("\n\n")

export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const drafts = yield* SubagentDraft.Service

  // Reads back to the last finished step, and at least to the start of the last run.
  const read = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const messages: SessionMessage.Info[] = []
    while (true) {
      const older = yield* SubagentHistory.page(sessions, { sessionID, before: messages[0]?.id })
      messages.unshift(...older.messages)
      const finished = messages.findLastIndex(isFinished)
      const boundary = messages.findLastIndex((message, index) => message.type === "idle" && index < finished)
      if (boundary >= 0 || !older.more) return { messages: messages.slice(boundary + 1) }
    }
  })

  const recent = (sessionID: Session.ID) => drafts.attach(sessionID, read(sessionID))

  return {
    /** Where a fork's copy must stop, and what is quoted instead: the unfinished end, and earlier cut inputs. */
    forFork: Effect.fnUntraced(function* (sessionID: Session.ID) {
      const { messages, drafted } = yield* recent(sessionID)
      // A copy that stopped before a compaction would get back the history that had grown too long.
      const settled = messages.findLastIndex((message) => isFinished(message) || isCompaction(message))
      const broken = messages.findIndex((message, index) => index > settled && message.type === "assistant")
      const end = broken < 0 ? messages.length : broken
      const tail = drafted.slice(end).filter(({ message }) => message.type !== "idle")
      return {
        before: messages.at(end)?.id,
        blocks: [...drafted.slice(0, end).flatMap(unstored), ...tail.flatMap(SubagentTranscript.blocks)],
      }
    }),

    /** What a session that is continued in place would not remember of its unfinished end, and has not been shown. */
    forResume: Effect.fnUntraced(function* (sessionID: Session.ID) {
      const { messages, drafted } = yield* recent(sessionID)
      const known = messages.findLastIndex((message) => isFinished(message) || isQuote(message))
      return drafted.slice(known + 1).flatMap(unstored)
    }),
  }
})
