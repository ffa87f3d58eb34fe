export * as ChangesModes from "./modes.js"

import { join, posix, resolve } from "node:path"
import { setImmediate } from "node:timers/promises"
import { ChangesContent } from "./content.js"
import { ChangesGit } from "./git.js"
import type { Change } from "./merge.js"
import { ChangesTools } from "./tools.js"

// Git keeps no permissions, and nothing tells what they were once a command has deleted the files.

/** A survey is used again for this many times as long as it took, so that a large project spends little on them. */
const REUSE = 100
const BATCH = 500

/** What a file gets if nobody saw its permissions. */
const PRIVATE = 0o600
const OPEN = 0o777

/** opencode's snapshots lack an untracked file above this size. */
const SNAPSHOT_BYTES = 2_097_152

/** The permissions and sizes of files and folders, by their paths in a project. */
type Modes = Map<string, { readonly mode: number; readonly size: number }>

/** What is known from before the commands of a step. */
export interface Before {
  readonly root: string
  /** Of the paths that they name, as each began. */
  readonly named: Modes
  /** Of all that git does not ignore, a little earlier. */
  survey?: Modes
}

/** The folders above a path, nearest first. */
const above = (path: string, folder = posix.dirname(path)): string[] =>
  folder === "." ? [] : [folder, ...above(folder)]

/** The permissions of the folders above a path, nearest first, if any of them keeps somebody out. */
function folders(path: string, modeOf: (folder: string) => number | undefined): number[] | undefined {
  const modes = above(path).map((folder) => modeOf(folder) ?? OPEN)
  return modes.some((mode) => (mode & 0o055) !== 0o055) ? modes : undefined
}

/** The same as they are now, each in the first of these checkouts that has it. */
export const foldersNow = (path: string, ...roots: string[]): number[] | undefined =>
  folders(path, (folder) => roots.map((root) => ChangesContent.glance(join(root, folder))?.mode).find(Boolean))

/** Adds a path and the folders above it, as far as they are not known yet. */
function look(modes: Modes, root: string, path: string | undefined): void {
  if (!path || path === "." || modes.has(path)) return
  const found = ChangesContent.glance(join(root, path))
  if (found) modes.set(path, found)
  look(modes, root, posix.dirname(path))
}

export const wasLarge = ({ named, survey }: Before, path: string): boolean =>
  ((named.get(path) ?? survey?.get(path))?.size ?? 0) > SNAPSHOT_BYTES

/** Keeps the permissions of each project in which a child runs commands. */
export function make() {
  const surveys = new Map<string, { readonly modes: Modes; readonly done: Promise<void>; until: number }>()

  function survey(root: string) {
    const last = surveys.get(root)
    if (last && performance.now() < last.until) return last
    const began = performance.now()
    const modes: Modes = new Map()
    const args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    const take = async () => {
      // Outside git there are no snapshots, and so no changes to give permissions to.
      const listed = await ChangesGit.run({ cwd: root }, args).catch(() => undefined)
      for (const [index, path] of (listed ? ChangesGit.fields(listed.stdout) : []).entries()) {
        look(modes, root, path)
        if (index % BATCH === BATCH - 1) await setImmediate()
      }
      // A step's first snapshot may still have a file that a sibling has deleted since.
      for (const [path, { mode }] of last?.modes ?? []) if (!modes.has(path)) modes.set(path, { mode, size: 0 })
      next.until = performance.now() + REUSE * (performance.now() - began)
    }
    const next = { modes, done: take(), until: Infinity }
    surveys.set(root, next)
    return next
  }

  /** Adds a file that was written after the last survey. */
  const saw = (file: string) =>
    surveys.forEach(({ modes }, root) => look(modes, root, ChangesContent.within(root, file)))

  return {
    saw,
    /** For when no step is open. */
    clear: () => surveys.clear(),

    /** Call this before each command of a step. */
    async before(step: Before, directory: string, input: unknown): Promise<void> {
      const { modes, done } = survey(step.root)
      step.survey ??= modes
      await done
      const { command, workdir } = Object(input) as Record<string, unknown>
      let from = resolve(directory, typeof workdir === "string" ? workdir : "")
      const words = typeof command === "string" ? ChangesTools.wordsOf(command) : []
      for (const [index, word] of words.entries()) {
        const file = await ChangesContent.real(resolve(from, word))
        if (words[index - 1] === "cd") from = file
        look(step.named, step.root, ChangesContent.within(step.root, file))
      }
    },

    /** Makes what gives a part of one of these changes the permissions that its snapshots lack. */
    async after({ root, named, survey }: Before, changes: ReadonlyMap<string, Change>) {
      const now: Modes = new Map()
      /** By content, for a file that has moved. */
      const moved = new Map<string, number>()
      for (const [index, [path, { to }]] of [...changes].entries()) {
        if (index % BATCH === BATCH - 1) await setImmediate()
        if (!to.data) continue
        look(now, root, path)
        saw(join(root, path))
        const mode = now.get(path)?.mode
        // That two files are empty is no sign of a move.
        if (mode && to.data.bytes.length) moved.set(to.id, mode & (moved.get(to.id) ?? mode))
      }
      const was = (path: string) => (named.get(path) ?? survey?.get(path) ?? now.get(path))?.mode
      return <Part extends Change>(path: string, part: Part) => ({
        ...part,
        from: ChangesContent.asPrivateAs(part.from, was(path) ?? moved.get(changes.get(path)!.from.id) ?? PRIVATE),
        to: ChangesContent.asPrivateAs(part.to, now.get(path)?.mode),
        folders: folders(path, was),
      })
    },
  }
}

export type Interface = ReturnType<typeof make>
