export * as ChangesModes from "./modes.js"

import fs from "node:fs/promises"
import { join, posix, resolve } from "node:path"
import { setImmediate } from "node:timers/promises"
import { CommandLine } from "./command-line.js"
import { ChangesContent } from "./content.js"
import { ChangesGit } from "./git.js"
import type { Change } from "./merge.js"
import { ChangesTrees } from "./trees.js"

// Git keeps no permissions, and nothing tells what they were once a command has deleted the files.

/** A whole survey is used again for this many times as long as it took, so that a large project spends little on them. */
const REUSE = 100
const BATCH = 500

/** What a file gets if nobody saw its permissions. */
const PRIVATE = 0o600
const OPEN = 0o777

/** opencode's snapshots lack an untracked file above this size. */
const SNAPSHOT_BYTES = 2_097_152

const LIST = ["ls-files", "-z", "--full-name", "--cached", "--others", "--exclude-standard"]

/** The permissions and sizes of files and folders, by their paths in a project. */
type Modes = Map<string, { readonly mode: number; readonly size: number }>

/** What is known from before the commands of a step. */
export interface Before {
  readonly projectID: string
  readonly root: string
  /** The session's directory. Its snapshots may be stale outside that. */
  readonly directory: string
  /** Of the paths that they name, as each began. */
  readonly named: Modes
  /** Of all in the directory that git does not ignore. */
  survey?: Modes
}

interface Survey {
  readonly modes: Modes
  /** The snapshot whose files it has. */
  readonly tree?: string
  readonly until: number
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

async function lookAtAll(root: string, paths: readonly string[]): Promise<Modes> {
  const modes: Modes = new Map()
  for (const [index, path] of paths.entries()) {
    look(modes, root, path)
    if (index % BATCH === BATCH - 1) await setImmediate()
  }
  return modes
}

/** Looks at what has changed since the last survey's snapshot, or at all files. It leaves that survey as it is. */
async function survey({ projectID, root, directory }: Before, tree?: string, last?: Survey): Promise<Survey> {
  const began = performance.now()
  if (tree && last?.tree && began < last.until) {
    if (tree === last.tree) return last
    const args = ["diff-tree", "-r", "-z", "--no-renames", "--name-only", last.tree, tree]
    const changed = await lookAtAll(root, await ChangesGit.list(ChangesTrees.snapshots(projectID, root), args))
    const modes = new Map(last.modes)
    for (const [path, found] of changed) modes.set(path, found)
    return { ...last, tree, modes }
  }
  const modes = await lookAtAll(root, await ChangesGit.list({ cwd: directory }, LIST))
  // A step's first snapshot may still have a file that a sibling has deleted since.
  for (const [path, { mode }] of last?.modes ?? []) if (!modes.has(path)) modes.set(path, { mode, size: 0 })
  return { modes, tree, until: began + REUSE * (performance.now() - began) }
}

/** Keeps the latest survey of each directory in which a child runs commands. */
export function make() {
  const surveys = new Map<string, Promise<Survey | undefined>>()
  return {
    /** For when no step is open. */
    clear: () => surveys.clear(),

    /** For a step that made no survey of its own, and during which a sibling's command changed files. */
    latest: async ({ directory }: Before): Promise<Modes | undefined> => (await surveys.get(directory))?.modes,

    /** Call this before each command of a step that began with this snapshot. */
    async before(step: Before, tree: string | undefined, tool: string, input: unknown): Promise<void> {
      const { root, directory } = step
      const { command, workdir } = Object(input) as Record<string, unknown>
      if (tool === "shell" && typeof command === "string" && CommandLine.onlyReads(command)) return
      if (!step.survey) {
        const next = Promise.resolve(surveys.get(directory)).then((last) => survey(step, tree, last).catch(() => last))
        surveys.set(directory, next)
        const found = await next
        step.survey ??= found?.modes
      }
      let from = resolve(directory, typeof workdir === "string" ? workdir : "")
      const words = typeof command === "string" ? CommandLine.words(command) : []
      for (const [index, word] of words.entries()) {
        const file = await ChangesContent.real(resolve(from, word))
        if (words[index - 1] === "cd") from = file
        look(step.named, root, ChangesContent.within(root, file))
      }
    },
  }
}

export const wasLarge = ({ named, survey }: Before, path: string): boolean =>
  ((named.get(path) ?? survey?.get(path))?.size ?? 0) > SNAPSHOT_BYTES

/** Makes what gives a part of one of these changes the permissions that its snapshots lack. */
export async function after({ root, named, survey }: Before, changes: ReadonlyMap<string, Change>) {
  const there = [...changes].filter(([, { to }]) => to.data)
  const now = await lookAtAll(
    root,
    there.map(([path]) => path),
  )
  /** By content, for a file that has moved. */
  const moved = new Map<string, number>()
  for (const [path, { to }] of there) {
    const mode = now.get(path)?.mode
    // That two files are empty is no sign of a move.
    if (mode && to.data?.bytes.length) moved.set(to.id, mode & (moved.get(to.id) ?? mode))
  }
  const was = (path: string) => (named.get(path) ?? survey?.get(path) ?? now.get(path))?.mode
  return <Part extends Change>(path: string, part: Part) => ({
    ...part,
    from: ChangesContent.asPrivateAs(part.from, was(path) ?? moved.get(changes.get(path)!.from.id) ?? PRIVATE),
    to: ChangesContent.asPrivateAs(part.to, now.get(path)?.mode),
    folders: folders(path, was),
  })
}

/** Closes each file and folder of a new worktree to all whom its origin's keeps out. */
export async function mirror(origin: string, worktree: string): Promise<void> {
  for (const [path, { mode }] of await lookAtAll(origin, await ChangesGit.list({ cwd: worktree }, LIST))) {
    const file = join(worktree, path)
    const own = (mode & 0o044) === 0o044 ? undefined : ChangesContent.glance(file)?.mode
    if (own && own & ~(mode | 0o700) && (await ChangesContent.isDirect(file)))
      await fs.chmod(file, own & (mode | 0o700))
  }
}
