export * as SessionContextTool from "./context.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect, Schema } from "effect"
import { Session } from "#host/session"
import { SubagentHistory } from "../../subagent/read/history.js"
import { SubagentText } from "../../subagent/text.js"
import { SubagentTranscript } from "../../subagent/read/transcript.js"
import { SuperviseAccess } from "./access.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import type { SupervisePager } from "./pager.js"
import { TranscriptPages } from "./transcript-pages.js"

export const name = "session_context"

const DAMAGED =
  "A stored message is damaged, so opencode cannot continue this subagent. subagent_fork continues its work in a copy"

function size(messages: readonly SessionMessage.Info[]): string {
  const visible = messages.map(SubagentTranscript.visible).filter((blocks) => blocks.length > 0)
  const bytes = visible.flat().reduce((sum, block) => sum + Buffer.byteLength(block.text ?? ""), 0)
  const used = messages.flatMap((message) => (message.type === "assistant" && message.tokens) || []).at(-1)
  const tokens = used ? used.input + used.cache.read + used.cache.write + used.output + used.reasoning : 0
  const counted = tokens > 0 ? `; its last finished step counted ${tokens} tokens` : ""
  return `${SubagentText.count(visible.length, "message")}, ${bytes} bytes, beside its system prompt and tools${counted}`
}

export const make = Effect.fnUntraced(function* (paged: SupervisePager.Pager) {
  const sessions = yield* Session.Service
  const access = yield* SuperviseAccess.make

  const read = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const whole = yield* SubagentHistory.context(sessions, sessionID)
    if (whole) return { messages: whole, about: size(whole) }
    const messages = yield* SubagentHistory.backTo(sessions, sessionID, (found) =>
      found.findLastIndex(SubagentHistory.isCompaction),
    )
    return { messages, about: `${size(messages)}. ${DAMAGED}` }
  })

  return define({
    name,
    permission: "subagent_read",
    description:
      "See what a subagent's model knows now, and its size: its history since the last compaction. Use it to choose between a follow-up and a fresh subagent.",
    input: Schema.Struct({
      sessionID: SuperviseInput.SessionID,
      cursor: SuperviseInput.Cursor,
      full: SuperviseInput.Full,
    }),
    execute: Effect.fn("SessionContextTool.execute")(function* (input, context) {
      const { id: sessionID } = yield* access.readable(context, input.sessionID)
      const first = Effect.gen(function* () {
        const { messages, about } = yield* read(sessionID).pipe(Effect.mapError(SuperviseAccess.unreadable(sessionID)))
        const blocks = messages.flatMap(SubagentTranscript.visible)
        return yield* TranscriptPages.page(`Context of ${sessionID}: ${about}`, { blocks }, input)
      })
      return yield* paged({ ...input, tool: name, context, sessionID }, first)
    }),
  })
})
