export * as SubagentSilence from "./silence.js"

import { SubagentWholeCalls } from "../provider/whole-calls.js"
import type { RunState } from "../run/state.js"

// A restart throws away what a silent model may be working on, and pays for it twice. So a stream that broke off is
// told from one that has a reason to be quiet.

/** How many time-outs a silence that may be work is left alone. */
export const LENIENCE = 3

/** Whether raw JSON stops in the middle of a string. */
const endsInString = (json: string) => json.replace(/\\.|[^"]/gs, "").length % 2 === 1

/**
 * Whether the model may be at work on something that its provider does not show. `input` is what has arrived of the
 * call that it is writing.
 */
export function mayBeHidden({ run, written }: RunState.Info, input: string | undefined): boolean {
  const step = run?.vitals.step
  // It may still be reading its prompt, or thinking.
  if (!step || written === step.writtenBefore || step.writing === "reasoning") return true
  if (SubagentWholeCalls.applies(run.model ?? "")) return true
  // A provider that holds each argument back until it is complete falls silent between two of them.
  return input !== undefined && !endsInString(input)
}

/** Whether keep-alives have come since the model last wrote, and within the last `timeout` milliseconds. */
export const isKeptAlive = ({ run, heard }: RunState.Info, now: RunState.Now, timeout: number): boolean =>
  (run?.connectedAt ?? 0) > Math.max(heard?.awake ?? 0, now.awake - timeout)
