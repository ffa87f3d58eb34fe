export * as SubagentWaitTool from "./wait.js"

import type { Tool } from "@opencode/schema/tool"
import { Effect, Option, Schema } from "effect"
import { Session } from "#host/session"
import { SubagentActivity } from "../../subagent/activity.js"
import { SubagentLedger } from "../../subagent/store/ledger.js"
import { SubagentLive } from "../../subagent/live.js"
import { SubagentOwner } from "../../subagent/store/owner.js"
import { SubagentRows } from "../../subagent/store/rows.js"
import { SubagentStatus } from "../../subagent/read/status.js"
import { SubagentText } from "../../subagent/text.js"
import { SuperviseAccess } from "./access.js"
import { define } from "./define.js"
import { SuperviseOutput } from "./output.js"
import { SessionStatusTool } from "./status.js"

export const name = "subagent_wait"

const DEFAULT_TIMEOUT = 120_000
const MAX_TIMEOUT = 3_600_000
// Another process sends us no events.
const POLL_ELSEWHERE = "1 second"

const ENDINGS = {
  done: "Done waiting. The results of your finished children follow as notices, unless you have them already.",
  stalled: "A subagent stalled. Read it with session_messages, or wait again.",
  claimed: "A subagent is claimed: nothing here runs it. Continue it with subagent_send or subagent_fork.",
  user: "The user wrote. Nothing was cancelled; answer them, then wait again if need be.",
  queued: "The user queued a message, which you get when your turn ends. Nothing was cancelled.",
  timeout: "The time is up. Nothing was cancelled; wait again, or end your turn and be notified.",
}
type Ending = keyof typeof ENDINGS

export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const activity = yield* SubagentActivity.Service
  const ledger = yield* SubagentLedger.Service
  const status = yield* SubagentStatus.Service
  const access = yield* SuperviseAccess.make

  // Until its result is in the parent's inbox, and nothing below it goes on.
  const busyHere = (sessionID: string) => SubagentLive.busy(activity.get(sessionID))
  const stalled = (sessionID: string) => activity.get(sessionID)?.run?.stalled === true
  const busyElsewhere = (rows: readonly SubagentRows.Row[]) =>
    Effect.map(
      Effect.filter(rows, (row) => SubagentOwner.elsewhere(row.ledger.owner)),
      (found) => new Set<string>(found.map((row) => row.id)),
    )

  const steered = (sessionID: Session.ID) =>
    sessions.inbox(sessionID).pipe(
      Effect.map((inbox) => inbox.some((item) => item.type === "user" && item.delivery === "steer")),
      Effect.orElseSucceed(() => false),
    )

  const wait = Effect.fnUntraced(function* (
    context: Tool.Context,
    rows: readonly SubagentRows.Row[],
    until: "any" | "all",
    timeout: number,
  ) {
    const caller = context.sessionID
    const prompts = activity.get(caller)?.received.prompts
    const written = yield* steered(caller)
    const elsewhere = yield* busyElsewhere(rows)
    const all = rows.map((row) => row.id)
    // An orphan will never finish, so it neither ends the wait for the others nor holds it up.
    const orphans = rows.filter(
      (row) => SubagentRows.lastRun(row).unfinished && !busyHere(row.id) && !elsewhere.has(row.id),
    )
    const ids = all.filter((id) => !orphans.some((row) => row.id === id))
    const wasStalled = new Set(ids.filter(stalled))
    const reason = (): Ending | undefined => {
      const left = ids.filter((id) => busyHere(id) || elsewhere.has(id)).length
      if (left === 0 || (until === "any" && left < ids.length)) return "done"
      if (ids.some((id) => stalled(id) && !wasStalled.has(id))) return "stalled"
      return written || activity.get(caller)?.received.prompts !== prompts ? "user" : undefined
    }
    const seen: { ending?: Ending } = {}
    const over = () => {
      for (const id of wasStalled) if (!stalled(id)) wasStalled.delete(id)
      seen.ending = reason() ?? seen.ending
      return seen.ending !== undefined
    }
    const waiting = Effect.gen(function* () {
      while (elsewhere.size > 0 && Option.isNone(yield* Effect.timeoutOption(activity.until(over), POLL_ELSEWHERE))) {
        const polled = yield* ledger.some([...elsewhere])
        const still = yield* busyElsewhere(polled)
        if (polled.some((row) => !still.has(row.id) && SubagentRows.lastRun(row).unfinished)) seen.ending = "claimed"
        for (const id of elsewhere) if (!still.has(id)) elsewhere.delete(id)
        if (seen.ending) return
      }
      if (!seen.ending) yield* activity.until(over)
    })
    if (!over()) yield* Effect.andThen(context.progress({ sessionIDs: ids }), Effect.timeoutOption(waiting, timeout))
    if (seen.ending === "user" && !(yield* steered(caller))) return "queued"
    return seen.ending === "done" && orphans.length > 0 ? "claimed" : (seen.ending ?? "timeout")
  })

  return define({
    name,
    permission: "subagent_read",
    description:
      "Wait for background subagents when you cannot go on without them. Returns their status when they finish, one stalls, the user writes or the time is up. Never cancels.",
    input: Schema.Struct({
      sessionIDs: Schema.optionalKey(
        Schema.Array(Schema.String).annotate({ description: "Omit for all your unfinished subagents" }),
      ),
      until: Schema.optionalKey(Schema.Literals(["any", "all"]).annotate({ description: "Default all" })),
      timeout: Schema.optionalKey(
        Schema.Int.check(Schema.isGreaterThanOrEqualTo(0)).annotate({
          description: `Milliseconds, default ${DEFAULT_TIMEOUT}, at most ${MAX_TIMEOUT}`,
        }),
      ),
    }),
    execute: Effect.fn("SubagentWaitTool.execute")(function* (input, context) {
      const chosen = input.sessionIDs
        ? yield* Effect.forEach(new Set(input.sessionIDs), (id) => access.descendant(context, id, "sessionIDs"))
        : (yield* ledger.children(context.sessionID)).filter(
            (row) => busyHere(row.id) || SubagentRows.lastRun(row).unfinished,
          )
      if (input.sessionIDs)
        for (const agent of new Set(chosen.map(SuperviseAccess.agentOf)))
          yield* access.permit(context, "subagent_read", agent)
      const ids = (input.sessionIDs ? chosen : yield* access.onlyReadable(context, chosen)).map((row) => row.id)
      if (ids.length === 0)
        return SuperviseOutput.result("No subagent of yours is unfinished. session_status lists the finished ones.")

      const timeout = Math.min(input.timeout ?? DEFAULT_TIMEOUT, MAX_TIMEOUT)
      const ending = yield* wait(context, yield* ledger.some(ids), input.until ?? "all", timeout)
      const records = yield* status.of(yield* ledger.some(ids))
      const lines = records
        .toSorted((a, b) => Number(a.state === "idle") - Number(b.state === "idle"))
        .map((record) => SessionStatusTool.line(record))
      const shown = SuperviseOutput.fitting(lines)
      const unshown = lines.length - shown
      const deleted = ids.length - records.length
      const notes = [
        ...(unshown > 0
          ? [`${SubagentText.count(unshown, "more record")} did not fit; session_status lists all.`]
          : []),
        ...(deleted > 0 ? [`${deleted} of them ${deleted === 1 ? "was" : "were"} deleted during the wait.`] : []),
      ]
      return SuperviseOutput.result([...lines.slice(0, shown), ...notes, ENDINGS[ending]].join("\n"), {
        ending,
        timeout: ending === "timeout",
      })
    }),
  })
})
