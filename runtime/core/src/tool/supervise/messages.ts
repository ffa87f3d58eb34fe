export * as SessionMessagesTool from "./messages.js"

import { Effect, Schema } from "effect"
import { TranscriptPage } from "../../subagent/read/transcript-page.js"
import { SubagentControl } from "../../subagent/control.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import { SuperviseOutput } from "./output.js"
import type { SupervisePager } from "./pager.js"

export const name = "session_messages"

export const make = Effect.fnUntraced(function* (pager: SupervisePager.Pager) {
  const control = yield* SubagentControl.Service
  const paged = yield* pager<TranscriptPage.Position>(name)

  return define({
    name,
    permission: "subagent_read",
    description:
      "Read a subagent's transcript when it stalled, failed or gave a short or missing result. Includes the text and half-written tool input of an unfinished or cut step, and what came before a compaction. Newest page first.",
    input: Schema.Struct({
      sessionID: SuperviseInput.SessionID,
      limit: SuperviseInput.Limit(`Messages a page, default ${TranscriptPage.DEFAULT_LIMIT}`),
      cursor: SuperviseInput.Cursor,
      full: SuperviseInput.Full,
    }),
    execute: Effect.fn("SessionMessagesTool.execute")(function* (input, context, actor) {
      const { sessionID, messages: read } = yield* control.read(actor, input.sessionID)
      return yield* paged({ ...input, context, sessionID }, (options) =>
        Effect.map(read(options), ({ blocks, next }) => ({
          text: SuperviseOutput.transcript(`Transcript of ${sessionID}`, blocks),
          next,
        })),
      )
    }),
  })
})
