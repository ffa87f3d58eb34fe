// Inputs for the pure machine of one child, and the means to feed it.
import { RunMachine } from "#core/run/machine"
import { RunState } from "#core/run/state"

export const started = { type: "started" }
export const request = { type: "request", model: "lab/m" }
export const ended = (how, error?) => ({ type: "ended", end: { how, error } })
export const call = (id, name = "write") => [
  { type: "call-started", id, name },
  { type: "call-ran", id, sent: {} },
]
export const asked = (requestID, callID?) => ({
  type: "asked",
  ask: { kind: "permission", requestID, summary: "", callID },
})

/** Feeds a child's machine, a millisecond apart. A number lets that much time pass, and ticks. */
export function play(...inputs) {
  const child = {
    info: RunState.make("ses_child", "ses_root"),
    time: 10,
    feed(input) {
      child.time += typeof input === "number" ? input : 1
      const next = typeof input === "number" ? { type: "tick" } : { at: child.time, ...input }
      child.info = RunMachine.step(child.info, next, { wall: child.time, awake: child.time })
    },
    /** The results that are free to go to the parent. */
    results: () => child.info.tasks.flatMap(({ phase }) => (phase.type === "delivering" ? phase.result : [])),
  }
  inputs.forEach(child.feed)
  return child
}
