export * as ChangesCommands from "./commands.js"

import { posix } from "node:path"
import { Effect } from "effect"
import { ChangesContent, type Content } from "./content.js"
import { attempt } from "./error.js"
import type { Locks } from "./locks.js"
import { ChangesLog, type NewEdit } from "./log.js"
import type { Change } from "./merge.js"
import { ChangesModes } from "./modes.js"
import { ChangesTrees } from "./trees.js"

/** The times of files are this coarse on some file systems. */
const COARSE_MS = 2_000

/** Less than lies between the times of any two edits. */
const JUST = 0.01

/** How much of what file tools wrote is remembered, for the steps that are still open. */
const MAX_KNOWN_BYTES = 32_000_000

/** What a file tool of any session, or an undo, did to a file. `at` is when it ended. */
export type Known = Change & {
  readonly at: number
  /** An undo or a redo of opencode's put this content there, and so wiped all that came before. */
  readonly restored?: boolean
}

type Noted = Known & { readonly file: string }

/** A step in which a child ran a command, with the snapshots that opencode took around it. */
export interface Step extends ChangesModes.Before {
  readonly trees: Change<string>
  readonly files: readonly string[]
  readonly started: number
  /** When its first command began. */
  readonly began: number
  /** The same by the clock that files go by, which differs once that has been set back. */
  readonly beganByClock: number
  readonly ended: number
  /** When the child's run began. */
  readonly runBegan: number
  /** The IDs of the contents that its earlier edits replaced. */
  readonly replaced: readonly string[]
}

/** The parts of a file's change during a step that nothing `known` explains, and that a command may have made. */
export function unexplained(change: Change, known: readonly Known[], step: Pick<Step, "began" | "ended">): Known[] {
  // A snapshot takes time, so the first may already hold some of these, and the second may lack some.
  const held = known.findLastIndex((each) => each.at < step.began && each.to.id === change.from.id)
  const lacking = known.findIndex((each) => each.at >= step.began && each.from.id === change.to.id)
  const during = known.slice(held + 1, lacking < 0 ? undefined : lacking)
  const starts: Content[] = [change.from, ...during.map((each) => each.to)]
  return [
    ...during.map((each) => ({ to: each.from, at: each.at - JUST })),
    { to: change.to, at: Math.min(step.ended, (known[lacking]?.at ?? Infinity) - JUST) },
  ]
    .map((end, index) => ({ ...end, from: starts[index]! }))
    .filter((gap) => gap.from.id !== gap.to.id && gap.at >= step.began - JUST)
}

/**
 * What has become of the files that file tools wrote during a step, each with the time of its last write. If a command
 * takes such a write back, as `git checkout .` does, the step's two snapshots are equal.
 */
function written(known: readonly Noted[], { root, started, ended }: Step, wanted: (path: string) => boolean) {
  const during = known.filter(({ at, restored }) => at >= started && at <= ended && !restored)
  const found = new Map<string, Known>()
  for (const [file, all] of Map.groupBy(during, (each) => each.file)) {
    const path = ChangesContent.within(root, file)
    const now = path && wanted(path) && ChangesContent.readNow(file)
    if (now && (now.info?.ctimeMs ?? 0) <= ended)
      found.set(path, { from: all[0]!.from, to: now.content, at: all.at(-1)!.at })
  }
  return found
}

/** Whether a file has changed since that time, or has come along with a folder that was moved. */
async function touchedSince(root: string, path: string, time: number): Promise<boolean> {
  for (let at = path; at !== "."; at = posix.dirname(at)) {
    const info = await ChangesContent.stat(ChangesLog.fileOf({ root, path: at }))
    // A new entry sets both times of a folder, and a move only the first.
    if (!info || (info.ctimeMs >= time && (at === path || info.ctimeMs > info.mtimeMs))) return true
  }
  return false
}

async function madeBefore(file: string, time: number): Promise<boolean> {
  const info = await ChangesContent.stat(file)
  return info !== undefined && (info.birthtimeMs || info.mtimeMs) < time
}

const linesOf = ({ data }: Content) => data?.bytes.toString("latin1").split("\n") ?? []

/** Makes the test of whether a content is one that the snapshots have seen, or mostly one that is gone and did not just move. */
function familiar(changes: readonly Change[], replaced: readonly string[]) {
  const ids = new Set([...replaced, ...changes.map(({ from }) => from.id)])
  const kept = new Set(changes.map(({ to }) => to.id))
  const lost = changes.filter(({ from, to }) => !to.data && !kept.has(from.id))
  const gone: { lines?: Set<string> } = {}
  return (content: Content): boolean => {
    if (ids.has(content.id)) return true
    const lines = (gone.lines ??= new Set(lost.flatMap(({ from }) => linesOf(from))))
    return linesOf(content).reduce((sum, line) => sum + (lines.has(line) ? line.length : -line.length), 0) > 0
  }
}

/** Works out what changed while a child's commands ran, without looking at the project again. */
export function make(locked: Locks) {
  const known: Noted[] = []
  const size = ({ from, to }: Change) => (from.data?.bytes.length ?? 0) + (to.data?.bytes.length ?? 0)
  const total = { bytes: 0 }
  const between = ChangesTrees.ofSteps()

  const forget = (limit: number) => {
    while (total.bytes > limit) total.bytes -= size(known.shift()!)
  }

  const edits = Effect.fnUntraced(function* (step: Step) {
    const inside = (path: string) => ChangesContent.within(step.directory, ChangesLog.fileOf({ root: step.root, path }))
    const files = new Set(step.files.filter(inside))
    const changes = yield* attempt(() => between(step.projectID, step.root, step.trees, (path) => files.has(path)))
    const left = new Set([...changes.values()].map((change) => change.from.id))
    const hidden = written(known, step, (path) => inside(path) !== undefined && !changes.has(path))
    for (const [path, { from, to }] of hidden) changes.set(path, { from, to })
    const paths = [...changes.keys()].map((path) => ChangesLog.fileOf({ root: step.root, path }))
    // A sibling's call may have written its file and not yet have returned.
    yield* Effect.timeoutOption(locked(paths, Effect.void), "2 seconds")
    const seen = familiar([...changes.values()], step.replaced)
    const withModes = yield* Effect.promise(() => ChangesModes.after(step, changes))
    const found = { edits: [] as NewEdit[], partial: false }
    for (const [path, change] of changes) {
      const file = ChangesLog.fileOf({ root: step.root, path })
      const touched = yield* attempt(() => touchedSince(step.root, path, step.beganByClock - COARSE_MS))
      // It was saved while the model was writing, or git has just stopped ignoring it. A moved folder's files are old too.
      if (!touched && !left.has(change.to.id)) continue
      const tools = known.filter((each) => each.file === file && each.at >= step.started)
      const reset = tools.findLastIndex((each) => each.restored && each.at <= step.ended)
      const since = tools.slice(reset + 1).filter((each) => !each.restored)
      const began = Math.max(step.began, (hidden.get(path)?.at ?? 0) + JUST)
      const gaps = unexplained({ ...change, from: tools[reset]?.to ?? change.from }, since, { ...step, began })
      // It was moved here from where no snapshot saw it, or was too large for one. An undo would delete the only copy.
      const added = gaps.find(({ from }) => from.id === ChangesContent.NONE.id)
      const moved = added && (yield* attempt(() => madeBefore(file, step.runBegan))) && !seen(added.to)
      if (moved || (added && ChangesModes.wasLarge(step, path))) found.partial = true
      else found.edits.push(...gaps.map((gap) => ({ ...withModes(path, gap), root: step.root, path, shell: true })))
    }
    return found
  })

  return {
    edits,
    wroteSince: (time: number) => (known.at(-1)?.at ?? -Infinity) >= time,
    note: (file: string, change: Known) => {
      known.push({ from: change.from, to: change.to, at: change.at, restored: change.restored, file })
      total.bytes += size(change)
      forget(MAX_KNOWN_BYTES)
    },
    /** For when no step is open. */
    clear: () => forget(0),
  }
}
