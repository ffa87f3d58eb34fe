export * as ChangesReport from "./report.js"

import { createHash } from "node:crypto"
import { Effect } from "effect"
import type { Subagent } from "#api/subagent"
import { ChangesContent } from "./content.js"
import { ChangesDiff } from "./diff.js"
import { attempt } from "./error.js"
import type { Edit, Log, Logs } from "./log.js"
import { ChangesMerge, type Change } from "./merge.js"
import type { Step } from "./move.js"

export const stepsOf = (sessionID: string, log: Log): Step[] =>
  log.edits.map((edit, index) => ({ sessionID, index, edit }))

const went = ({ moved }: Edit) => moved?.at(-1) ?? Infinity

/** Whether an edit had been undone before another was made. An edit's time can be ahead of a clock that was set back. */
const wentBefore = (edit: Edit, later?: Edit) =>
  later !== undefined && edit.out === "undo" && went(edit) < Math.min(Math.floor(later.at), went(later))

/** Without the attempts that were undone before it made another that was. In a worktree, each builds on the last. */
export function current(sessionID: string, log: Log): Step[] {
  const last = log.worktree ? undefined : log.edits.toSorted((a, b) => a.at - b.at).findLast(({ out }) => out)
  return stepsOf(sessionID, log).filter(({ edit }) => !wentBefore(edit, last))
}

/** What was undone stays in view until the child changes something new, unless it is in a worktree or was left out. */
export const shown = (sessionID: string, log: Log): Step[] =>
  current(sessionID, log).filter(({ edit }) => log.undone || log.worktree || !edit.out || edit.out === "left")

/** An apply takes back this child's own undo, if it has had one, and not what had been discarded before that. */
export function ofLastUndo(sessionID: string, steps: readonly Step[]): readonly Step[] {
  const last = steps
    .filter(({ edit }) => edit.by === sessionID)
    .toSorted((a, b) => a.edit.at - b.edit.at)
    .at(-1)
  if (!last) return steps
  const earlier = (step: Step) => step.sessionID !== last.sessionID && wentBefore(step.edit, last.edit)
  return steps.filter((step) => step.edit.out !== "undo" || (step.edit.by === sessionID && !earlier(step)))
}

const inOrder = (a: Subagent.ChangedFile, b: Subagent.ChangedFile) => (a.path < b.path ? -1 : 1)

/** Each file that these edits changed in all, with its line counts, and those changes for a diff. */
export const describe = Effect.fnUntraced(function* (logs: Logs, steps: readonly Step[]) {
  const files: Subagent.ChangedFile[] = []
  const changes = new Map<string, Change>()
  const sorted = steps.toSorted((a, b) => a.edit.at - b.edit.at)
  for (const [path, all] of Map.groupBy(sorted, (step) => step.edit.path)) {
    // What takes back an applied change is still to be applied itself.
    const own = ChangesMerge.joined(all.map(({ edit }) => edit)).length > 0 ? all : all.filter(({ edit }) => edit.out)
    const load = (id: string) => logs.content(own.find(({ edit }) => edit.from === id || edit.to === id)!.sessionID, id)
    const [first, ...rest] = yield* Effect.forEach(ChangesMerge.joined(own.map((step) => step.edit)), (ids) =>
      Effect.all({ from: load(ids.from), to: load(ids.to) }),
    )
    if (!first) continue
    const net = yield* attempt(() => ChangesDiff.net([first, ...rest]))
    const tooLarge = [first, ...rest].some(({ from, to }) => [from.id, to.id].some(ChangesContent.isUnkept))
    if (!tooLarge && net.from.id === net.to.id) continue
    if (!tooLarge) changes.set(path, net)
    files.push({
      path,
      status:
        net.from.id === ChangesContent.NONE.id
          ? "added"
          : net.to.id === ChangesContent.NONE.id
            ? "deleted"
            : "modified",
      added: 0,
      removed: 0,
      ...(tooLarge && { tooLarge }),
      ...(own.some(({ edit }) => edit.shell && !edit.out) && { shell: true }),
      ...(own.some(({ edit }) => edit.out) && { pending: true }),
      ...(all.some(({ edit }) => edit.out) && all.some(({ edit }) => !edit.out) && { partly: true }),
    })
  }
  if (files.length === 0) return { files, changes }
  // Without git, the files can still be named.
  const counts = yield* Effect.orElseSucceed(
    attempt(() => ChangesDiff.counts(changes)),
    () => new Map<string, ChangesDiff.Counts>(),
  )
  return {
    files: files.map((file) => ({ ...file, ...counts.get(file.path) })).toSorted(inOrder),
    changes,
  }
})

const REMEMBERED = 10_000

/**
 * Makes a function that gives the files as `describe` does. It is called after every edit, so it reads and compares only
 * those whose edits it has not seen.
 */
export function lister(logs: Logs) {
  const known = new Map<string, Subagent.ChangedFile | undefined>()
  return Effect.fnUntraced(function* (steps: readonly Step[]) {
    if (steps.length === 0) return []
    if (known.size > REMEMBERED) known.clear()
    const groups = [...Map.groupBy(steps, (step) => step.edit.path)].map(([path, own]) => {
      const key = createHash("sha1").update(JSON.stringify(own)).digest("base64")
      return { path, own, key, seen: known.has(key), file: known.get(key) }
    })
    const fresh = groups.filter(({ seen }) => !seen)
    const { files } = yield* describe(
      logs,
      fresh.flatMap(({ own }) => own),
    )
    const byPath = new Map(files.map((file) => [file.path, file]))
    for (const { key, path } of fresh) known.set(key, byPath.get(path))
    return [...files, ...groups.flatMap(({ file }) => file ?? [])].toSorted(inOrder)
  })
}
