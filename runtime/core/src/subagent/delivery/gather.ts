export * as SubagentGather from "./gather.js"

import { Effect } from "effect"
import { RunEnding } from "../run/ending.js"
import type { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"

/** How long a letter waits for those of its siblings, in milliseconds. */
const LONGEST = 15_000
const PAUSE = 300

/** `stalled`, or the cause of a failure. */
export type Trouble = string

/** Whether a sibling looks set to report the same trouble. `since` is when the first letter began to wait. */
function follows(sibling: RunState.Info, troubles: ReadonlySet<Trouble | undefined>, since: number): boolean {
  const retry = sibling.run?.retry
  if (retry && retry.dueAt < since + LONGEST && troubles.has(RunEnding.causeOf(retry.error))) return true
  const silent = (sibling.wroteAt ?? -1) < since && (RunState.stallsAt(sibling) ?? Infinity) < since + LONGEST
  return silent && troubles.has("stalled")
}

/**
 * An outage hits many children within moments of each other, and each notice that came alone would cost the parent a
 * model request. So bad news waits while more of it is arriving or is due. Good news never waits.
 */
export const wait = Effect.fnUntraced(function* (
  registry: Pick<RunRegistry.Interface, "get" | "children">,
  parentID: string,
  waiting: ReadonlyArray<{ readonly trouble?: Trouble; readonly about: { readonly childID: string } }>,
  since: number,
) {
  for (const at = { waited: 0, seen: 0 }; at.waited < LONGEST; at.waited += PAUSE) {
    const troubles = new Set(waiting.map((letter) => letter.trouble))
    if (troubles.has(undefined) || !RunState.wakeable(registry.get(parentID))) return
    const senders = new Set(waiting.map((letter) => letter.about.childID))
    const siblings = registry.children(parentID).filter((child) => !senders.has(child.id) && RunState.working(child))
    const arriving = waiting.length > at.seen && siblings.length > 0
    if (!arriving && !siblings.some((sibling) => follows(sibling, troubles, since))) return
    at.seen = waiting.length
    yield* Effect.sleep(PAUSE)
  }
})
