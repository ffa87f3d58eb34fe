export * as SubagentEvents from "./events.js"

import type { SessionHooks } from "@opencode/plugin/effect/session"
import { Cause } from "effect"
import type { Event } from "#api/powers"
import { SubagentHistory } from "../read/history.js"
import type { RunEnding } from "../run/ending.js"
import type { RunMachine } from "../run/machine.js"
import type { RunState } from "../run/state.js"
import { SubagentText } from "../text.js"

export const output = (text: string): RunMachine.Input => ({ type: "output", chars: text.length })

/** A fault of opencode's own, with all that caused it: the innermost message is the one that says what is wrong. */
export function failure(cause: Cause.Cause<unknown>): RunEnding.Failure | undefined {
  const messages = (error: unknown): string[] =>
    error instanceof Error ? [error.message, ...messages(error.cause)] : []
  if (Cause.hasInterrupts(cause)) return undefined
  const lines = Cause.prettyErrors(cause)
    .flatMap(messages)
    .filter((line) => line !== "")
  // The message of a failed query quotes its parameters, which can be a whole answer.
  const message = [...new Set(lines.map((line) => SubagentText.excerpt(line, 300)))].join("\nCaused by: ")
  return { type: "unknown", message: message || "Unknown error" }
}

/** What a step or a compaction cost, and why it failed if it did. */
export interface Usage {
  readonly step: boolean
  readonly cost: number
  readonly error?: RunEnding.Failure
}

/** The events that end a step or a compaction. */
export type Charge = Extract<Event, { type: `session.${"step" | "compaction"}.${"ended" | "failed"}` }>

export const usage = ({ type, data }: Charge): Usage => ({
  step: type.startsWith("session.step"),
  cost: data.cost ?? 0,
  error: "error" in data ? data.error : undefined,
})

/** No event says that an agent has used up its `steps`. opencode only ends the request with a message of its own. */
export function isLastStep(messages: SessionHooks["context"]["messages"]): boolean {
  const last = messages.at(-1)
  const [part] = last?.role === "assistant" ? last.content : []
  return part?.type === "text" && /^.{0,40}maximum steps reached/i.test(part.text)
}

/** Whether this is the first request of a run that has a history before it. */
export const continues = (run: RunState.Run | undefined, messages: SessionHooks["context"]["messages"]): boolean =>
  !run?.worked && messages.length > 1

const asked = (ask: RunState.Ask): RunMachine.Input => ({
  type: "asked",
  ask: { ...ask, summary: SubagentText.excerpt(ask.summary, 200) },
})

/** What one of opencode's events means to the machine of its session, if anything. */
export function input(event: Event): RunMachine.Input | undefined {
  switch (event.type) {
    case "session.text.delta":
      return { type: "output", chars: event.data.delta.length, text: event.data.delta }
    case "session.text.ended":
      return { type: "text-ended", text: event.data.text }
    case "session.reasoning.delta":
      return output(event.data.delta)
    case "session.compaction.delta":
      return output(event.data.text)
    case "session.execution.started":
      return { type: "started", at: event.created }
    case "session.execution.succeeded":
      return { type: "ended", at: event.created, end: { how: "succeeded" } }
    case "session.execution.failed":
      return { type: "ended", at: event.created, end: { how: "failed", error: event.data.error } }
    case "session.execution.interrupted":
      return {
        type: "ended",
        at: event.created,
        end: { how: event.data.reason === "shutdown" ? "shutdown" : "interrupted" },
      }
    case "session.step.started":
      return {
        type: "step-started",
        messageID: event.data.assistantMessageID,
        model: SubagentText.modelName(event.data.model),
      }
    case "session.text.started":
      return { type: "part-started", part: "text" }
    case "session.reasoning.started":
      return { type: "part-started", part: "reasoning" }
    case "session.step.streamed":
      return { type: "streamed" }
    case "session.compaction.ended":
    case "session.compaction.failed":
      return { type: "streamed", cost: event.data.cost }
    case "session.step.ended":
    case "session.step.failed":
      return { type: "step-ended", finished: event.type === "session.step.ended", cost: event.data.cost }
    case "session.compaction.started":
      return { type: "compacting" }
    case "session.retry.scheduled":
      return {
        type: "retry",
        attempt: event.data.attempt,
        error: event.data.error,
        inMs: event.data.at - event.created,
      }
    case "session.tool.input.started":
      return { type: "call-started", id: event.data.id, name: event.data.name }
    case "session.tool.called":
      return { type: "call-ran", id: event.data.id, sent: event.data.input }
    case "session.tool.progress": {
      const { sessionID } = event.data.metadata
      return {
        type: "call-progressed",
        id: event.data.id,
        childID: typeof sessionID === "string" ? sessionID : undefined,
      }
    }
    case "session.tool.success": {
      const { id, metadata, content } = event.data
      const failed = (tool: string) => SubagentHistory.killed(tool, metadata) !== undefined
      const result = () => content.map((part) => (part.type === "text" ? part.text : part.uri)).join("\n")
      const backgrounded = metadata?.status === "running"
      return {
        type: "call-ended",
        id,
        failed,
        returned: !backgrounded,
        backgrounded,
        result,
        exited: Boolean(metadata?.exit),
      }
    }
    case "session.tool.failed": {
      const { id, error } = event.data
      return {
        type: "call-ended",
        id,
        failed: () => error.type !== "aborted",
        returned: error.type === "tool.execution",
        result: error.type === "aborted" ? undefined : () => error.message,
      }
    }
    case "permission.asked": {
      const { id, action, resources, save, source } = event.data
      // Our own asks name their agents in `save`. Their resources can go on with words for people.
      const named = (action.startsWith("subagent_") && save) || resources
      return asked({
        kind: "permission",
        requestID: id,
        summary: `${action}: ${named.join(", ")}`,
        callID: source?.id,
      })
    }
    case "form.created": {
      const { id, fields, title } = event.data.form
      return asked({ kind: "question", requestID: id, summary: fields[0]?.description ?? fields[0]?.title ?? title })
    }
    case "permission.replied": {
      // An ask that its call has dropped is nobody's refusal.
      const rejected = event.data.reply === "reject" && event.metadata?.withdrawn !== true
      return { type: "answered", requestID: event.data.requestID, rejected }
    }
    case "form.replied":
    case "form.cancelled":
      return { type: "answered", requestID: event.data.id, rejected: event.type === "form.cancelled" }
    case "session.deleted":
      return { type: "deleted" }
    default:
      return undefined
  }
}
