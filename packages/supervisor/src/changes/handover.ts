export * as ChangesHandover from "./handover.js"

import { Effect } from "effect"
import { SessionObserver } from "../host/observer.js"
import type { Logs } from "./log.js"
import { ChangesReport } from "./report.js"

const toParent = Effect.fnUntraced(function* (logs: Logs, sessionID: string) {
  const own = yield* logs.get(sessionID)
  const [parentID, ...managers] = own.managers ?? []
  if (!parentID) return []
  // What is out of the files can come back only with a redo, or with the apply of a subagent above.
  const left = ChangesReport.current(sessionID, own)
    .map(({ edit }) => edit)
    .filter(({ out, by }) => out !== "worktree" && by !== sessionID)
  const partial = !own.worktree && own.partial
  if (left.length === 0 && !partial) return []
  const { worktree } = yield* logs.get(parentID)
  if (worktree) {
    // A worktree has its own record of all that changed there, but for the files that git ignores.
    const paths = left.filter(({ root }) => root === worktree.directory).map(({ path }) => path)
    yield* logs.update(parentID, (log) => ({
      ...log,
      worktree: log.worktree && { ...log.worktree, written: [...new Set([...log.worktree.written, ...paths])] },
    }))
    return []
  }
  const load = (id: string) => logs.content(sessionID, id)
  for (const { from, to, onto } of left) {
    const contents = yield* Effect.forEach([from, to, ...(onto ? [onto] : [])], load)
    yield* Effect.ignore(
      logs.keep(
        parentID,
        contents.map((each) => ({ from: each, to: each })),
      ),
      { log: true },
    )
  }
  yield* logs.update(parentID, (log) => ({
    ...log,
    managers,
    edits: [...log.edits, ...left.map((edit) => ({ ...edit, blind: true }))],
    undone: log.undone || (left.some(({ out }) => out) && log.edits.every(({ out }) => out)) || undefined,
    partial: log.partial || partial || undefined,
  }))
  return [parentID]
})

/**
 * Deletes the copies of sessions that are gone. A subagent's changes include those of its descendants, so it first takes
 * over what these leave. This gives the sessions whose totals have changed.
 */
export const all = Effect.fnUntraced(function* (logs: Logs, sessionIDs: Iterable<string>) {
  const depths = new Map([...sessionIDs].map((id) => [id, 0]))
  // A manager that has changed nothing itself has no log to say how deep it was.
  for (const id of depths.keys())
    for (const [depth, each] of [id, ...((yield* logs.get(id)).managers ?? [])].toReversed().entries())
      if (depths.has(each)) depths.set(each, Math.max(depth, depths.get(each)!))
  const heirs: string[] = []
  for (const [id, depth] of [...depths].toSorted((a, b) => b[1] - a[1])) {
    if (depth > 0) yield* SessionObserver.guard(() => Effect.map(toParent(logs, id), (ids) => heirs.push(...ids)))
    yield* Effect.ignore(logs.purge(id), { log: true })
  }
  return heirs.filter((id) => !depths.has(id))
})
