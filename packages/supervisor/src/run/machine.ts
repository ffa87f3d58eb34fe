export * as RunMachine from "./machine.js"

import { TaskPhase } from "../task/phase.js"
import { RunAlerts } from "./alerts.js"
import { RunProgress } from "./progress.js"
import type { RunState } from "./state.js"

type Known = "jobs" | "prompts" | "tools" | "life" | "compacted" | "unattended" | "halting"

export type Input =
  | TaskPhase.Input
  | RunProgress.Input
  /** What our own hooks and policies know of the run. It is no sign of life. */
  | { readonly type: "noted"; readonly run: Partial<RunState.Run> }
  /** Its request has gone out, or bytes have come that are no output. */
  | { readonly type: "connected" }
  /** What they know of the session. */
  | { readonly type: "changed"; readonly session: Partial<Pick<RunState.Info, Known>> }
  | { readonly type: "tick" }

function transition(info: RunState.Info, input: Input, now: RunState.Now): RunState.Info {
  if (input.type === "noted") return info.run ? { ...info, run: { ...info.run, ...input.run } } : info
  if (input.type === "connected") return info.run ? { ...info, run: { ...info.run, connectedAt: now.awake } } : info
  if (input.type === "changed") return { ...info, ...input.session }
  return input.type === "tick" ? RunProgress.tick(info, now) : TaskPhase.step(info, input, now)
}

/** Each request notes the same again, which is no change for anybody to hear of. */
const has = <A extends object>(known: A | undefined, facts: Partial<A>) =>
  Object.keys(facts).every((key) => facts[key as keyof A] === known?.[key as keyof A])

/** A token that ends no stall is no news, and neither is a connection. Nobody is told of these, and they open no alert. */
export const isQuiet = (input: Input, before: RunState.Info, after: RunState.Info): boolean =>
  input.type === "connected" || (input.type === "output" && after.run === before.run)

/** A pure function from what is known of a session, and one more fact, to what is known then. */
export function step(info: RunState.Info, input: Input, now: RunState.Now): RunState.Info {
  if (info.life === "deleted" && input.type !== "delivered") return info
  if (input.type === "noted" ? has(info.run, input.run) : input.type === "changed" && has(info, input.session))
    return info
  const after = transition(info, input, now)
  return isQuiet(input, info, after) ? after : RunAlerts.follow(info, after, input, now)
}
