import type { OpenCodeEvent } from "@opencode/client"
import type { Pulse } from "#view/look"

const OWN_WORK = /^session\.(execution|step|text|reasoning|tool|retry|compaction)\./

/** Signs of life between two snapshots. Nothing here is reactive, so a token costs no frame. */
export function createPulses() {
  const pulses = new Map<string, { at: number; inputs: Map<string, string> }>()
  return {
    note(sessionID: string, event: OpenCodeEvent) {
      if (!OWN_WORK.test(event.type)) return
      const inputs = pulses.get(sessionID)?.inputs ?? new Map<string, string>()
      pulses.set(sessionID, { at: performance.now(), inputs })
      if (event.type === "session.tool.input.started") inputs.set(event.data.id, event.data.name)
      if (event.type === "session.tool.input.ended") inputs.delete(event.data.id)
      if (event.type === "session.step.started" || event.type === "session.retry.scheduled") inputs.clear()
      if (event.type.startsWith("session.execution.") && event.type !== "session.execution.started")
        pulses.delete(sessionID)
    },
    get(sessionID: string, now: number): Pulse | undefined {
      const pulse = pulses.get(sessionID)
      return pulse && { ageMs: now - pulse.at, preparing: [...pulse.inputs.values()].at(-1) }
    },
    clear: () => pulses.clear(),
  }
}
