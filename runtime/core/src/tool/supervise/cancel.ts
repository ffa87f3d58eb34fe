export * as SubagentCancelTool from "./cancel.js"

import type { Tool } from "@opencode/schema/tool"
import { Effect, Schema } from "effect"
import { Session } from "#host/session"
import type { SubagentRows } from "../../subagent/store/rows.js"
import { SubagentStop } from "../../subagent/stop.js"
import { SubagentText } from "../../subagent/text.js"
import { SuperviseAccess } from "./access.js"
import { SuperviseConfirm } from "./confirm.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import { SuperviseOutput } from "./output.js"

export const name = "subagent_cancel"

function heading(sessionID: string, stopped: { ended: SubagentStop.Work; left: readonly string[] }): string {
  if (stopped.left.length > 0)
    return `Cancelled ${sessionID} only in part. Call subagent_cancel again, and tell the user if something is still left.`
  if (SubagentStop.isEmpty(stopped.ended)) return `Nothing to stop: ${sessionID} has no run, shell or queued input.`
  return `Cancelled ${sessionID}. It will send no result.`
}

export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const access = yield* SuperviseAccess.make
  const stop = yield* SubagentStop.make
  const stopSubtree = yield* SuperviseConfirm.make

  const withdraw = Effect.fnUntraced(function* (context: Tool.Context, row: SubagentRows.Row, inboxID: string) {
    const work = yield* stop.survey(row.id)
    const item = work.queued.find((each) => each.id === inboxID && each.sessionID === row.id)
    const gone = `Nothing was withdrawn: that "inboxID" is not waiting in the inbox of ${row.id}. It was delivered or withdrawn already; session_status with this sessionID lists what is.`
    if (!item) return gone
    yield* SuperviseAccess.takeOver(work.claimed.filter((each) => each.id === row.id))
    const excerpt = SuperviseOutput.inboxExcerpt(item)
    const metadata = { ...SuperviseAccess.about(row), descendants: 0, queued: 1, inboxID, excerpt }
    yield* access.permit(context, "subagent_cancel", SuperviseAccess.agentOf(row), metadata)
    return yield* sessions.cancelInbox({ sessionID: row.id, inboxID: item.id }).pipe(
      Effect.as(
        `Withdrew ${item.id} from the inbox of ${row.id}: ${SubagentText.json(excerpt)}. Nothing else changed.`,
      ),
      Effect.orElseSucceed(() => gone),
    )
  })

  return define({
    name,
    permission: "subagent_cancel",
    description:
      "Stop a subagent that is stuck or no longer needed, with all below it, their shells and their queued input. It stays readable and can be forked or continued. May ask the user.",
    input: Schema.Struct({
      sessionID: SuperviseInput.SessionID,
      inboxID: Schema.optionalKey(
        Schema.String.annotate({ description: "Withdraw only this queued message; stop nothing" }),
      ),
    }),
    execute: Effect.fn("SubagentCancelTool.execute")(function* (input, context) {
      const row = yield* access.descendant(context, input.sessionID)
      if (input.inboxID !== undefined) return SuperviseOutput.result(yield* withdraw(context, row, input.inboxID))
      const stopped = yield* stopSubtree(context, name, row)
      const text = [
        `${heading(row.id, stopped)} Its work stays readable with session_messages.`,
        ...stopped.left,
        ...stopped.report,
      ].join("\n")
      return SuperviseOutput.result(SuperviseOutput.shorten(text, "session_status lists every subagent."))
    }),
  })
})
