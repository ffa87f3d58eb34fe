export * as SessionMessagesTool from "./messages.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect, Schema } from "effect"
import { Session } from "#host/session"
import type { ToolFailure } from "#host/tool-failure"
import { SubagentDraft } from "../../subagent/store/draft.js"
import { SubagentHistory } from "../../subagent/read/history.js"
import { SubagentTranscript } from "../../subagent/read/transcript.js"
import { SuperviseAccess } from "./access.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import type { SupervisePager } from "./pager.js"
import { TranscriptPages } from "./transcript-pages.js"

export const name = "session_messages"

export const make = Effect.fnUntraced(function* (paged: SupervisePager.Pager) {
  const sessions = yield* Session.Service
  const drafts = yield* SubagentDraft.Service
  const access = yield* SuperviseAccess.make

  const stretch = (
    sessionID: Session.ID,
    before: SessionMessage.ID | undefined,
    limit: number,
  ): Effect.Effect<TranscriptPages.Stretch, ToolFailure> =>
    drafts.attach(sessionID, SubagentHistory.page(sessions, { sessionID, before, limit })).pipe(
      Effect.map(({ drafted, more }) => ({
        blocks: drafted.flatMap(SubagentTranscript.blocks),
        messages: drafted.length,
        older: more ? (next: number) => stretch(sessionID, drafted[0]?.message.id, next) : undefined,
      })),
      Effect.mapError(SuperviseAccess.unreadable(sessionID)),
    )

  return define({
    name,
    permission: "subagent_read",
    description:
      "Read a subagent's transcript when it stalled, failed or gave a short or missing result. Includes the text and half-written tool input of an unfinished or cut step, and what came before a compaction. Newest page first.",
    input: Schema.Struct({
      sessionID: SuperviseInput.SessionID,
      limit: SuperviseInput.Limit(`Messages a page, default ${TranscriptPages.DEFAULT_LIMIT}`),
      cursor: SuperviseInput.Cursor,
      full: SuperviseInput.Full,
    }),
    execute: Effect.fn("SessionMessagesTool.execute")(function* (input, context) {
      const { id: sessionID } = yield* access.readable(context, input.sessionID)
      const older = (limit: number) => stretch(sessionID, undefined, limit)
      const first = TranscriptPages.page(`Transcript of ${sessionID}`, { blocks: [], older }, input)
      return yield* paged({ ...input, tool: name, context, sessionID }, first)
    }),
  })
})
