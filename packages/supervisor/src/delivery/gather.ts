export * as SubagentGather from "./gather.js"

import { Effect } from "effect"
import { RunAlerts } from "../run/alerts.js"
import { RunEnding } from "../run/ending.js"
import { RunQueue } from "../run/queue.js"
import type { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { Task } from "../task/task.js"

/** How long a notice waits for the notices of its child's siblings, in milliseconds. */
const LONGEST = 15_000
const PAUSE = 300
const GLANCE = 20

/** The kind of an alert, or the cause of a failure. */
export type Trouble = string

/** Whether a sibling looks set to report the same trouble. `since` is when the first notice began to wait. */
function follows(sibling: RunState.Info, troubles: ReadonlySet<Trouble | undefined>, since: number): boolean {
  const retry = sibling.run?.retry
  if (retry && retry.dueAt < since + LONGEST && troubles.has(RunEnding.causeOf(retry.error))) return true
  const soon = (kind: "slow" | "retrying") =>
    troubles.has(kind) && !sibling.run?.told.includes(kind) && RunAlerts.dueAt(sibling, kind) < since + LONGEST
  if (retry && soon("retrying")) return true
  if ((sibling.run?.vitals.step?.openedAt ?? since) < since && soon("slow")) return true
  const silent = (sibling.wroteAt ?? -1) < since && (RunState.stallsAt(sibling) ?? Infinity) < since + LONGEST
  return silent && troubles.has("stalled")
}

/** Its model has finished and called no tool, so its result is only moments away. */
function finishing(info: RunState.Info): boolean {
  const { run, tasks } = info
  if (info.stopping > 0 || Task.blocksParent(info)) return false
  if (!run) return tasks.some(({ phase }) => "result" in phase)
  return run.steps !== undefined && !run.awaitingModel && run.calls.length === 0 && !run.retry && !run.held
}

/** It has called a tool and waits for no child, so it takes another step whether or not a notice comes. */
function goesOn(registry: Pick<RunRegistry.Interface, "get" | "children">, parentID: string): boolean {
  const parent = registry.get(parentID)
  return parent?.run !== undefined && parent.run.calls.length > 0 && !RunQueue.waitsOnChildren(registry, parent)
}

/**
 * An outage hits many children within moments of each other, and each notice that came alone would cost the parent a
 * model request. So a failure or an alert waits while more are arriving or due. A success waits only for the siblings
 * that have finished too, and only if it would be the cause of the parent's next step.
 */
export const wait = Effect.fnUntraced(function* (
  registry: Pick<RunRegistry.Interface, "get" | "children">,
  parentID: string,
  waiting: ReadonlyArray<{ readonly trouble?: Trouble; readonly about: { readonly childID: string } }>,
  since: number,
) {
  for (const at = { waited: 0, seen: 0 }; at.waited < LONGEST && RunState.wakeable(registry.get(parentID));) {
    const troubles = new Set(waiting.map((notice) => notice.trouble))
    const senders = new Set(waiting.map((notice) => notice.about.childID))
    const siblings = registry.children(parentID).filter((child) => !senders.has(child.id) && RunState.working(child))
    const arriving = waiting.length > at.seen && siblings.length > 0
    const outage = !troubles.has(undefined) && (arriving || siblings.some((each) => follows(each, troubles, since)))
    if (!outage && (goesOn(registry, parentID) || !siblings.some(finishing))) return
    const pause = outage ? PAUSE : GLANCE
    at.seen = waiting.length
    at.waited += pause
    yield* Effect.sleep(pause)
  }
})
