export * as SubagentSendTool from "./send.js"

import { Effect, Schema } from "effect"
import type { Subagent } from "#api/subagent"
import { SubagentControl } from "../control/control.js"
import { SubagentSend } from "../control/send.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { define } from "./define.js"
import { SuperviseInput } from "./input.js"
import { SuperviseOutput } from "./output.js"

export const name = "subagent_send"

// Each of these says when the child reads the message.
const ARRIVAL: Record<SubagentSend.Delivery | "idle", string> = {
  idle: "It continues in the background.",
  steer: "It reads this after its current step.",
  queue: "It reads this when its current turn ends.",
  interrupt: "Its step was interrupted. It keeps what it had written, and continues with this prompt.",
}

// Each of these says why a message to a running child may have to wait for long.
const PARKED: Partial<Record<Subagent.State, SubagentAdvice.Advice | string>> = {
  stalled: SubagentAdvice.all("It is stalled, so this waits until its model answers.", SubagentAdvice.next.getThrough),
  retrying: "Its provider is failing, so this waits for the next attempt.",
  needs_input: "It is waiting for the user, so this waits until they answer.",
}

export const make = Effect.gen(function* () {
  const control = yield* SubagentControl.Service

  return define({
    name,
    permission: "subagent",
    description:
      "Send a follow-up to a subagent you started, running or not: new instructions, an answer to its question, or a way out of a hang. It keeps its context. Returns at once; its result arrives as a notice.",
    input: Schema.Struct({
      sessionID: SuperviseInput.SessionID,
      prompt: Schema.String,
      delivery: Schema.optionalKey(
        SubagentSend.Delivery.annotate({
          description:
            "steer (default): after its current step. queue: after its current turn. interrupt: stop a hung step first, keeping what it wrote",
        }),
      ),
      model: SuperviseInput.Model,
    }),
    execute: Effect.fn("SubagentSendTool.execute")(function* (input, _, actor, { tools }) {
      const { item, notes, delivery, joined, queued, answers, resumesAt } = yield* control.send(actor, input)
      const { sessionID, id: inboxID } = item
      const limited =
        resumesAt &&
        `A usage limit holds it until ${new Date(resumesAt).toISOString()}, so this waits for the next attempt. Give a model to go on now.`
      const parked = limited || (joined && !answers && PARKED[joined])
      const lines = [
        `Sent to ${sessionID} (inboxID: ${inboxID}). ${answers ? "That answers its question." : ARRIVAL[delivery ?? "idle"]}`,
        ...(input.model ? [`Its model is ${input.model} from its next request on.`] : []),
        ...notes,
        ...(parked ? [SubagentAdvice.all(parked)(tools)] : []),
        ...(queued ? [`It is number ${queued} in the queue for a running slot.`] : []),
        "You will be notified when it finishes; do not poll.",
      ]
      return SuperviseOutput.result(lines.join("\n"), { sessionID, status: "running", inboxID })
    }),
  })
})
