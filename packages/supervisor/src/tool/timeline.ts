export * as SessionTimelineTool from "./timeline.js"

import { Effect, Schema } from "effect"
import { SubagentControl } from "../control/control.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { TimelinePage } from "../read/timeline-page.js"
import type { SubagentTimeline } from "../read/timeline.js"
import { SubagentText } from "../text.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import type { SupervisePager } from "./pager.js"

export const name = "session_timeline"

const DAMAGED = SubagentAdvice.all(
  "A stored message is damaged, so tool calls may be missing.",
  SubagentAdvice.next.findDamage,
)

/** A model gets the kinds of the spans, and not what only a drawing needs. */
const line = ({ spans, target: _target, slowest: _slowest, cutOff: _cutOff, ...entry }: SubagentTimeline.Entry) =>
  SubagentText.json({ ...entry, heldUpBy: spans && [...new Set(spans.map(({ kind }) => kind))] })

function render({ entries, damaged, next }: TimelinePage.Page, tools: SubagentAdvice.Tools) {
  const lines = [...entries.map(line), ...(damaged ? [DAMAGED(tools)] : [])]
  return { text: lines.join("\n") || "No tool calls or subagent runs yet.", next }
}

export const make = Effect.fnUntraced(function* (pager: SupervisePager.Pager) {
  const control = yield* SubagentControl.Service
  const paged = pager<TimelinePage.Position>(name)

  return define({
    name,
    permission: "subagent_read",
    description:
      "List a session's tool calls and subagent runs with status and timing, to find what was slow, failed or timed out. One JSON object a line, newest page first.",
    input: Schema.Struct({
      sessionID: Schema.optionalKey(
        Schema.String.annotate({ description: "A subagent, for its own calls. Omit for this session" }),
      ),
      limit: SuperviseInput.Limit(`Lines a page, default ${TimelinePage.DEFAULT_LIMIT}`),
      cursor: SuperviseInput.Cursor,
    }),
    execute: Effect.fn("SessionTimelineTool.execute")(function* (input, context, actor, { tools }) {
      const { sessionID, page } = yield* control.timeline(actor, input.sessionID ?? context.sessionID)
      return yield* paged({ ...input, context, sessionID }, (options) =>
        Effect.map(page(options), (found) => render(found, tools)),
      )
    }),
  })
})
