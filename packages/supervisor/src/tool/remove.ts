export * as SubagentRemoveTool from "./remove.js"

import { Effect, Schema } from "effect"
import { SubagentControl } from "../control/control.js"
import { SubagentAccess } from "../control/access.js"
import type { SubagentCancel } from "../control/cancel.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { SubagentContract } from "../subagent-contract.js"
import { SubagentText } from "../text.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import { SuperviseOutput } from "./output.js"
import { SuperviseStopped } from "./stopped.js"

export const name = "subagent_remove"

const report = (removed: SubagentCancel.Stopped) => [
  `Removed ${removed.row.id} and ${SubagentText.count(removed.ended.sessions.length - 1, "descendant")}. They can no longer be read.`,
  ...SuperviseStopped.report(removed),
  ...removed.ended.sessions.map((each) => `Deleted ${SubagentAccess.label(each)}`),
]

export const make = Effect.gen(function* () {
  const control = yield* SubagentControl.Service

  return define({
    name,
    permission: SubagentContract.actions[name],
    description:
      "Cancel a subagent, then delete it and all below it for good. Only when its transcript is of no more use; otherwise use subagent_cancel. Asks the user.",
    input: Schema.Struct({ sessionID: SuperviseInput.SessionID }),
    execute: Effect.fn("SubagentRemoveTool.execute")(function* (input, _, actor, { tools }) {
      const removed = yield* control.remove(actor, [input.sessionID])
      const text = removed.flatMap(report).join("\n")
      return SuperviseOutput.result(SuperviseOutput.shorten(text, SubagentAdvice.next.list(tools)), {
        description: removed[0]?.row.title ?? undefined,
      })
    }),
  })
})
