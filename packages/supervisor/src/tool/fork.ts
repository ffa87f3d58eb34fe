export * as SubagentForkTool from "./fork.js"

import { Effect, Schema } from "effect"
import { ToolFailure } from "./failure.js"
import { SubagentControl } from "../control/control.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { SubagentNotice } from "../delivery/notice.js"
import { SubagentContract } from "../subagent-contract.js"
import { define } from "./define.js"
import { SuperviseHints } from "./hints.js"
import { SuperviseInput } from "./input.js"
import { SuperviseOutput } from "./output.js"

export const name = "subagent_fork"

const ORIGINAL = {
  elsewhere: "is still running in another opencode process.",
  running: SubagentAdvice.all("is still running.", SubagentAdvice.next.stopOriginal),
  stopped: "is untouched and not running.",
}

export const make = Effect.gen(function* () {
  const control = yield* SubagentControl.Service

  return define({
    name,
    permission: SubagentContract.actions[name],
    description:
      "Rescue a hung, failed or cancelled subagent, or branch one: copies its whole history, unfinished text and half-written tool input included, into a new subagent and prompts that. Returns like subagent.",
    input: Schema.Struct({
      sessionID: SuperviseInput.SessionID,
      prompt: SubagentContract.Prompt,
      background: Schema.optionalKey(Schema.Boolean.annotate({ description: "Return at once and be notified" })),
      model: SuperviseInput.Model,
      check: Schema.optionalKey(Schema.String.annotate({ description: "As for subagent. Default: the original's" })),
      timeout: SuperviseInput.Timeout,
      replace: Schema.optionalKey(Schema.Boolean.annotate({ description: "Stop the original" })),
      worktree: Schema.optionalKey(Schema.Boolean),
      before: SubagentContract.Before,
    }),
    execute: Effect.fn("SubagentForkTool.execute")(function* (input, _, actor, { tools }) {
      const { sessionID, answer: reply, damaged, source } = yield* control.fork(actor, input)
      const lack = damaged ? " The copy lacks a stored message that is damaged." : ""
      const fate = input.replace && source.state === "stopped" ? "is stopped." : ORIGINAL[source.state]
      const about = `The original, ${source.sessionID}, ${SubagentAdvice.all(fate)(tools)}${lack}`
      const metadata = { sessionID, forkedFrom: source.sessionID }
      if (!reply || !("notice" in reply)) {
        const running = SuperviseHints.running("fork", sessionID, tools, reply?.movedBy)
        return SuperviseOutput.result(`${running}\n${about}`, { ...metadata, status: "running" })
      }
      const result = reply.notice
      if (result.state !== "completed")
        return yield* new ToolFailure({ message: `${yield* SuperviseHints.unfinished(sessionID, result)}\n${about}` })
      const answer = SuperviseOutput.shorten(SubagentNotice.escape(result.text), SubagentAdvice.next.readRest(tools))
      const content = `<subagent sessionID="${sessionID}" state="completed">\n${answer}\n</subagent>\n${about}`
      return SuperviseOutput.result(content, { ...metadata, status: "completed" })
    }),
  })
})
