export * as SessionContextTool from "./context.js"

import { Effect, Schema } from "effect"
import { SubagentAdvice } from "../delivery/advice.js"
import type { SubagentReader } from "../read/reader.js"
import { SubagentContract } from "../subagent-contract.js"
import { SubagentText } from "../text.js"
import { SubagentControl } from "../control/control.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import { SuperviseOutput } from "./output.js"
import type { SupervisePager } from "./pager.js"

export const name = "session_context"

const DAMAGED = SubagentAdvice.all(
  "A stored message is damaged, so opencode cannot continue this subagent.",
  SubagentAdvice.next.copyDamaged,
)

function about({ messages, bytes, tokens, damaged }: SubagentReader.ContextSize, tools: SubagentAdvice.Tools): string {
  const counted = tokens > 0 ? `; its last finished step counted ${tokens} tokens` : ""
  const size = `${SubagentText.count(messages, "message")}, ${bytes} bytes, beside its system prompt and tools${counted}`
  return damaged ? `${size}. ${DAMAGED(tools)}` : `${size}.`
}

export const make = Effect.fnUntraced(function* (pager: SupervisePager.Pager) {
  const control = yield* SubagentControl.Service
  const paged = pager<SubagentReader.ContextPosition>(name)

  return define({
    name,
    permission: SubagentContract.actions[name],
    description:
      "See what a subagent's model knows now, and its size: its history since the last compaction. Use it to choose between a follow-up and a fresh subagent.",
    input: Schema.Struct({
      sessionID: SuperviseInput.SessionID,
      cursor: SuperviseInput.Cursor,
      full: SuperviseInput.Full,
    }),
    execute: Effect.fn("SessionContextTool.execute")(function* (input, context, actor, { tools }) {
      const { sessionID, context: read } = yield* control.read(actor, input.sessionID)
      return yield* paged({ ...input, context, sessionID }, (options) =>
        Effect.map(read(options), ({ size, blocks, next }) => ({
          text: SuperviseOutput.transcript(`Context of ${sessionID}: ${about(size, tools)}`, blocks),
          next,
        })),
      )
    }),
  })
})
