export * as SubagentWholeCalls from "./whole-calls.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { SubagentText } from "../text.js"

// Gemini sends a tool call only when it is complete. Of one that is cut, nothing reaches opencode: not even its name.

const WHY = "Gemini sends a tool call only when it is complete"
const STREAM_CUT = ["provider.transport", "provider.invalid-output"]

/** It goes by the name, given as `provider/model`, because Gemini does the same behind a gateway of any protocol. */
export const applies = (model: string): boolean => /gemini/i.test(model)

/** What a parent should know of a silent child on this model, before it cuts the step. */
export const caution = (model: string): string | undefined =>
  applies(model)
    ? `${WHY}, so it may be writing a long one. None of that call can be read or saved, and an interrupt or a fork starts it again.`
    : undefined

/** Says that a step lost a call which left no trace in it. */
export function lost(step: SessionMessage.Assistant): string | undefined {
  if ((step.error?.message ?? step.rawFinish)?.includes("MALFORMED_FUNCTION_CALL"))
    return `A tool call was malformed, and did not run. ${WHY}, so its input is lost.`
  if (!applies(SubagentText.modelName(step.model))) return undefined
  // A step that was stopped after a call was most likely waiting for that call's result.
  const stopped = step.error ? step.error.type === "aborted" : step.finish === undefined
  const cut =
    step.finish === "length" ||
    STREAM_CUT.includes(step.error?.type ?? "") ||
    (stopped && !step.content.some((part) => part.type === "tool"))
  return cut ? `A step was cut. ${WHY}, so any call that it was writing is lost, and did not run.` : undefined
}
