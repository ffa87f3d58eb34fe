export * as SubagentWaitTool from "./wait.js"

import { Effect, Schema } from "effect"
import { SubagentControl } from "../control/control.js"
import type { SubagentWait } from "../control/wait.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { SubagentText } from "../text.js"
import { define } from "./define.js"
import { SuperviseOutput } from "./output.js"
import { SessionStatusTool } from "./status.js"

export const name = "subagent_wait"

const DEFAULT_TIMEOUT = 120_000
const MAX_TIMEOUT = 3_600_000

const ENDINGS: Record<SubagentWait.Ending, SubagentAdvice.Advice | string> = {
  done: "Done waiting. The results of your finished children follow as notices, unless you have them already.",
  question: SubagentAdvice.all("A subagent waits for your answer to its question.", SubagentAdvice.asked),
  stalled: SubagentAdvice.all("A subagent stalled.", SubagentAdvice.next.readStalled),
  alert: "A subagent has a new alert, which its record describes. Nothing was cancelled.",
  claimed: "A subagent is claimed: nothing here runs it. Follow its hint.",
  user: "The user wrote. Nothing was cancelled; answer them, then wait again if need be.",
  queued: "The user queued a message, which you get when your turn ends. Nothing was cancelled.",
  timeout: "The time is up. Nothing was cancelled; wait again, or end your turn and be notified.",
}

export const make = Effect.gen(function* () {
  const control = yield* SubagentControl.Service

  return define({
    name,
    permission: "subagent_read",
    description:
      "Wait for background subagents when you cannot go on without them. Returns their status when they finish, one raises an alert, the user writes or the time is up. Never cancels.",
    input: Schema.Struct({
      sessionIDs: Schema.optionalKey(
        Schema.Array(Schema.String).annotate({ description: "Omit for all your unfinished subagents" }),
      ),
      until: Schema.optionalKey(Schema.Literals(["any", "all"]).annotate({ description: "any, or all (default)" })),
      timeout: Schema.optionalKey(
        Schema.Int.check(Schema.isGreaterThanOrEqualTo(0)).annotate({
          description: `Milliseconds, default ${DEFAULT_TIMEOUT}, at most ${MAX_TIMEOUT}`,
        }),
      ),
    }),
    execute: Effect.fn("SubagentWaitTool.execute")(function* (input, context, _, caller) {
      const timeout = Math.min(input.timeout ?? DEFAULT_TIMEOUT, MAX_TIMEOUT)
      const waited = yield* control.wait(context, { ...input, until: input.until ?? "all", timeout })
      const say = (...pieces: (SubagentAdvice.Advice | string)[]) => SubagentAdvice.all(...pieces)(caller.tools)
      if (!waited) return SuperviseOutput.result(say("No subagent of yours is unfinished.", SubagentAdvice.next.list))
      const { ending, records, deleted } = waited
      const lines = records
        .toSorted((a, b) => Number(a.state === "idle") - Number(b.state === "idle"))
        .map((record) => SessionStatusTool.line(record, caller))
      const shown = SubagentText.fitting(lines)
      const unshown = lines.length - shown
      const notes = [
        ...(unshown > 0
          ? [say(`${SubagentText.count(unshown, "more record")} did not fit.`, SubagentAdvice.next.list)]
          : []),
        ...(deleted > 0 ? [`${deleted} of them ${deleted === 1 ? "was" : "were"} deleted during the wait.`] : []),
      ]
      return SuperviseOutput.result([...lines.slice(0, shown), ...notes, say(ENDINGS[ending])].join("\n"), {
        ending,
        timeout: ending === "timeout",
      })
    }),
  })
})
