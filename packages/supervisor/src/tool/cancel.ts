export * as SubagentCancelTool from "./cancel.js"

import { Effect, Schema } from "effect"
import { SubagentControl } from "../control/control.js"
import { SubagentCancel } from "../control/cancel.js"
import { SubagentWork } from "../control/work.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { SubagentContract } from "../subagent-contract.js"
import { define, failure } from "./define.js"
import { SuperviseInput } from "./input.js"
import { SuperviseOutput } from "./output.js"
import { SuperviseStopped } from "./stopped.js"

export const name = "subagent_cancel"

function heading({ row, ended, left, notes }: SubagentCancel.Stopped): string {
  if (notes.includes(SubagentCancel.KEEPS_INBOX) && SubagentWork.isEmpty({ ...left, queued: [] }))
    return `Cancelled ${row.id}, but for its queued input. It will send no result.`
  if (!SubagentWork.isEmpty(left))
    return `Cancelled ${row.id} only in part. Call subagent_cancel again, and tell the user if something is still left.`
  if (SubagentWork.isEmpty(ended)) return `Nothing to stop: ${row.id} has no run, shell or queued input.`
  return `Cancelled ${row.id}. It will send no result.`
}

export const make = Effect.gen(function* () {
  const control = yield* SubagentControl.Service

  return define({
    name,
    permission: SubagentContract.actions[name],
    description:
      "Stop a subagent that is stuck or no longer needed, with all below it, their shells and their queued input. It stays readable and can be forked or continued. May ask the user.",
    input: Schema.Struct({
      sessionID: Schema.optionalKey(SuperviseInput.SessionID),
      sessionIDs: Schema.optionalKey(
        Schema.Array(Schema.String).annotate({ description: "Several at once, with one ask" }),
      ),
      inboxID: Schema.optionalKey(
        Schema.String.annotate({ description: "Withdraw only this queued message; stop nothing" }),
      ),
    }),
    execute: Effect.fn("SubagentCancelTool.execute")(function* (
      { sessionID, sessionIDs, inboxID },
      _,
      actor,
      { tools },
    ) {
      const ids = sessionID === undefined ? sessionIDs : sessionIDs ? undefined : [sessionID]
      if (!ids?.length)
        return yield* failure({ message: 'Give exactly one of "sessionID" and "sessionIDs". Nothing changed.' })
      if (inboxID !== undefined) {
        if (sessionID === undefined)
          return yield* failure({ message: '"inboxID" goes with "sessionID", not "sessionIDs". Nothing changed.' })
        const item = yield* control.withdraw(actor, sessionID, inboxID)
        return SuperviseOutput.result(
          item
            ? `Withdrew ${SuperviseStopped.message(item)}. Nothing else changed.`
            : SubagentAdvice.all(
                `Nothing was withdrawn: that "inboxID" is not waiting in the inbox of ${sessionID}. It was delivered or withdrawn already.`,
                SubagentAdvice.next.inbox,
              )(tools),
        )
      }
      const stopped = yield* control.cancel(actor, ids)
      const text = [
        ...stopped.map((each) => SubagentAdvice.all(heading(each), SubagentAdvice.next.readCancelled)(tools)),
        ...stopped.flatMap(SuperviseStopped.report),
      ].join("\n")
      return SuperviseOutput.result(SuperviseOutput.shorten(text, SubagentAdvice.next.list(tools)))
    }),
  })
})
