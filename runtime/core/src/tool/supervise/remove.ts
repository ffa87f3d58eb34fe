export * as SubagentRemoveTool from "./remove.js"

import { Effect, Schema } from "effect"
import { Session } from "#host/session"
import { SubagentText } from "../../subagent/text.js"
import { SuperviseAccess } from "./access.js"
import { SuperviseConfirm } from "./confirm.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import { SuperviseOutput } from "./output.js"

export const name = "subagent_remove"

export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const access = yield* SuperviseAccess.make
  const stopSubtree = yield* SuperviseConfirm.make

  return define({
    name,
    permission: "subagent_remove",
    description:
      "Cancel a subagent, then delete it and all below it for good. Only when its transcript is of no more use; otherwise use subagent_cancel. Asks the user.",
    input: Schema.Struct({ sessionID: SuperviseInput.SessionID }),
    execute: Effect.fn("SubagentRemoveTool.execute")(function* (input, context) {
      const row = yield* access.descendant(context, input.sessionID)
      const { ended, report, left } = yield* stopSubtree(context, name, row)
      // opencode gives up when somebody else deletes a descendant first.
      const removal = Effect.retry(sessions.remove(row.id), { while: (error) => error.sessionID !== row.id })
      yield* Effect.uninterruptible(Effect.ignore(removal))
      const text = [
        `Removed ${row.id} and ${SubagentText.count(ended.sessions.length - 1, "descendant")}. They can no longer be read.`,
        ...left,
        ...report,
        ...ended.sessions.map((each) => `Deleted ${SuperviseAccess.label(each)}`),
      ].join("\n")
      return SuperviseOutput.result(
        SuperviseOutput.shorten(text, "session_status lists the subagents that are left."),
        { description: row.title ?? undefined },
      )
    }),
  })
})
