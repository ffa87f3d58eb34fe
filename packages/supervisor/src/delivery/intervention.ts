export * as SubagentIntervention from "./intervention.js"

import type { RunState } from "../run/state.js"
import { SubagentText } from "../text.js"

// In characters. The end of a runaway answer says most about where the child had got to.
const WRITTEN = 16_000

const REACHED: Readonly<Record<string, string>> = {
  duration: "its task had taken as long as the user allows",
  steps: "its task had taken as many steps as the user allows",
  cost: "its task had cost as much as the user allows",
  tree_cost: "the subagents of this session had together cost as much as the user allows",
}

/** Opens the result of a child that a limit stopped. */
export function limit(cause = "", run?: RunState.Run): string {
  const loop = cause === "looping" && run?.vitals.loop.found
  if (loop)
    return `Subagent cancelled for looping: it called ${SubagentText.quote(loop.tool, 80)} ${loop.times} times with ${loop.input}, though it had been told to stop. The result each time: ${loop.result}`
  if (cause === "duration" && run?.timeout)
    return `Subagent cancelled at its timeout of ${SubagentText.duration(run.timeout)}.`
  return `Subagent cancelled at limits.${cause}: ${REACHED[cause] ?? "it had reached that limit"}.`
}

/** What is left to a parent at `tree_cost`, where nothing can be continued. */
export const SPENT = "Its work so far is kept, but no subagent starts until the user raises that setting."

/** All that a stopped child had written, since it had no chance to answer. */
export function written(texts: readonly string[]): string[] {
  const all = texts.filter((text) => text.trim() !== "").join("\n\n")
  if (all === "") return []
  if (all.length <= WRITTEN) return ["What it had written:", all]
  return ["The end of what it had written:", SubagentText.tail(all, WRITTEN)]
}

/** One line on what `rescue` did to a run, if anything. */
export const rescue = (run: RunState.Run | undefined): string[] =>
  run?.rescue?.done.length ? [`Automatic rescue: it was ${run.rescue.done.join(", then ")}.`] : []
