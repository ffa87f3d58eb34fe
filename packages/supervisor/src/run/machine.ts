export * as RunMachine from "./machine.js"

import { TaskPhase } from "../task/phase.js"
import { RunAlerts } from "./alerts.js"
import { RunProgress } from "./progress.js"
import type { RunState } from "./state.js"

type Known = "jobs" | "prompts" | "tools" | "life" | "compacted" | "unattended"

export type Input =
  | TaskPhase.Input
  | RunProgress.Input
  /** What our own hooks and policies know of the run. It is no sign of life. */
  | { readonly type: "noted"; readonly run: Partial<RunState.Run> }
  /** What they know of the session. */
  | { readonly type: "changed"; readonly session: Partial<Pick<RunState.Info, Known>> }
  | { readonly type: "tick" }

function transition(info: RunState.Info, input: Input, now: RunState.Now): RunState.Info {
  if (RunProgress.isInput(input)) return RunProgress.advance(info, input, now)
  if (input.type === "noted") return info.run ? { ...info, run: { ...info.run, ...input.run } } : info
  if (input.type === "changed") return { ...info, ...input.session }
  return input.type === "tick" ? RunProgress.tick(info, now) : TaskPhase.step(info, input, now)
}

/** Each request notes the same again, which is no change for anybody to hear of. */
const has = <A extends object>(known: A | undefined, facts: Partial<A>) =>
  Object.keys(facts).every((key) => facts[key as keyof A] === known?.[key as keyof A])

/** A pure function from what is known of a session, and one more fact, to what is known then. */
export function step(info: RunState.Info, input: Input, now: RunState.Now): RunState.Info {
  if (info.life === "deleted" && input.type !== "delivered") return info
  if (input.type === "noted" ? has(info.run, input.run) : input.type === "changed" && has(info, input.session))
    return info
  return RunAlerts.follow(info, transition(info, input, now), input, now)
}
