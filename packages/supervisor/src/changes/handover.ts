export * as ChangesHandover from "./handover.js"

import { Effect } from "effect"
import type { Logs } from "./log.js"
import { ChangesReport } from "./report.js"

/**
 * A subagent's changes include those of its descendants, so it takes over what a deleted one leaves. This gives the
 * sessions whose totals have changed.
 */
export const toParent = Effect.fnUntraced(function* (logs: Logs, sessionID: string, parentID: string) {
  // What is out of the files can come back only with a redo, or with the apply of a subagent above.
  const own = yield* logs.get(sessionID)
  const left = ChangesReport.current(sessionID, own)
    .map(({ edit }) => edit)
    .filter(({ out, by = sessionID }) => !out || out === "turn" || by !== sessionID)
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
    edits: [...log.edits, ...left.map((edit) => ({ ...edit, blind: true }))],
    undone: log.undone || left.some(({ out }) => out) || undefined,
    partial: log.partial || partial || undefined,
  }))
  return [parentID]
})
