export * as SessionMessagesTool from "./messages.js"

import { Effect, Schema } from "effect"
import { SubagentControl } from "../control/control.js"
import type { SubagentSearch } from "../read/search.js"
import { TranscriptPage } from "../read/transcript-page.js"
import { SubagentContract } from "../subagent-contract.js"
import { SubagentText } from "../text.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import { SuperviseOutput } from "./output.js"
import type { SupervisePager } from "./pager.js"

export const name = "session_messages"

function passages(sessionID: string, { blocks, gaps }: SubagentSearch.Page): string {
  const missed = gaps
    ? `. Not searched: ${SubagentText.count(gaps, "item")} (a damaged message, all before a compaction on stock opencode, or the rest of a long output whose file is gone)`
    : ""
  if (blocks.length === 0)
    return `Nothing in ${sessionID} contains that text${missed}. "query" is plain text, not a pattern: try one short word.`
  return SuperviseOutput.transcript(`Passages of ${sessionID}; full=true shows more round each${missed}.`, blocks)
}

export const make = Effect.fnUntraced(function* (pager: SupervisePager.Pager) {
  const control = yield* SubagentControl.Service
  const paged = pager<TranscriptPage.Position>(name)

  return define({
    name,
    permission: SubagentContract.actions[name],
    description:
      "Read a subagent's transcript when it stalled, failed or gave a short or missing result. Includes the text and half-written tool input of an unfinished or cut step, and what came before a compaction. Newest page first.",
    input: Schema.Struct({
      sessionID: SuperviseInput.SessionID,
      query: Schema.optionalKey(
        Schema.String.annotate({ description: "Only passages with this plain text, any case. Searches whole outputs" }),
      ),
      limit: SuperviseInput.Limit(`Messages a page, default ${TranscriptPage.DEFAULT_LIMIT}`),
      cursor: SuperviseInput.Cursor,
      full: SuperviseInput.Full,
    }),
    execute: Effect.fn("SessionMessagesTool.execute")(function* (input, context, actor) {
      const { sessionID, messages: read } = yield* control.read(actor, input.sessionID)
      return yield* paged({ ...input, context, sessionID }, (options) =>
        Effect.map(read(options), (page) => ({
          text: options.query
            ? passages(sessionID, page)
            : SuperviseOutput.transcript(`Transcript of ${sessionID}.`, page.blocks),
          next: page.next,
        })),
      )
    }),
  })
})
