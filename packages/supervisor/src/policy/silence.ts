export * as SubagentSilence from "./silence.js"

import { Effect } from "effect"
import { SubagentWholeCalls } from "../provider/whole-calls.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { SubagentDraft } from "../store/draft.js"

// A restart throws away what a silent model may be working on, and pays for it twice. So a stream that broke off is
// told from one that has a reason to be quiet.

/** How many time-outs a silence that may be work is left alone. */
const LENIENCE = 3

/** Whether raw JSON stops in the middle of a string. */
const endsInString = (json: string) => json.replace(/\\.|[^"]/gs, "").length % 2 === 1

/**
 * Whether the model may be at work on something that its provider does not show. `input` is what has arrived of the
 * call that it is writing.
 */
function mayBeHidden({ run, written }: RunState.Info, input: string | undefined): boolean {
  const step = run?.vitals.step
  // It may still be reading its prompt, or thinking.
  if (!step || written === step.writtenBefore || step.writing === "reasoning") return true
  if (SubagentWholeCalls.applies(run.model ?? "")) return true
  // A provider that holds each argument back until it is complete falls silent between two of them.
  return input !== undefined && !endsInString(input)
}

/** Whether keep-alives have come since the model last wrote, and within the last `timeout` milliseconds. */
const isKeptAlive = ({ run, heard }: RunState.Info, now: RunState.Now, timeout: number): boolean =>
  (run?.connectedAt ?? 0) > Math.max(heard?.awake ?? 0, now.awake - timeout)

/**
 * Makes the function that says, at each tick, whether an armed run is to be restarted. It gives how long the model has
 * then been silent. A silence that may be work is shown as a stall meanwhile.
 */
export const make = Effect.zipWith(RunRegistry.Service, SubagentDraft.Service, (registry, drafts) => {
  // Judged once for each silence, since that reads the whole input of a call.
  const hidden = new WeakMap<RunState.Now, boolean>()
  return (sessionID: string, now: RunState.Now): number | undefined => {
    const info = registry.get(sessionID)
    const due = info?.run?.rescue?.armed && !registry.queued(sessionID) ? RunState.silentAt(info) : undefined
    if (!info?.heard || !info.run || due === undefined || due > now.awake) return undefined
    const call = info.run.calls.at(-1)
    if (!hidden.has(info.heard)) hidden.set(info.heard, mayBeHidden(info, call && drafts.input(sessionID, call.id)))
    const timeout = due - info.heard.awake
    const allowed = hidden.get(info.heard) || isKeptAlive(info, now, timeout) ? LENIENCE * timeout : timeout
    // A request that opencode has sent again gets the whole time, though the silence began before it.
    const early = now.awake < Math.max(info.heard.awake, info.run.vitals.step?.openedAt ?? 0) + allowed
    // A restart would stop the child that a call of this step is waiting for.
    if (!early && !RunState.runningTool(info.run)) return allowed
    if (!info.run.stalled) registry.note(sessionID, { stalled: true })
    return undefined
  }
})
