export * as ChangesModes from "./modes.js"

import fs from "node:fs/promises"
import { join, posix, resolve } from "node:path"
import { setImmediate } from "node:timers/promises"
import { CommandLine } from "./command-line.js"
import { ChangesContent, type Content } from "./content.js"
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

interface Seen extends ChangesContent.Glance {
  /** The permissions that all the files which it has replaced had. */
  readonly earlier?: number
}

/** Files and folders, by their paths in a project. */
type Modes = Map<string, Seen>

const isLarge = (file: Seen | undefined) => (file?.size ?? 0) > SNAPSHOT_BYTES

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
  /** No snapshot may tell what becomes of these. */
  readonly large: readonly string[]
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

/** A step's first snapshot may still have a file that has been deleted or replaced since, so what was seen of it stays. */
function seenAgain(old: Seen, found: Seen | undefined): Seen {
  if (!found) return { ...old, size: 0 }
  const earlier = old.born === found.born ? old.earlier : old.mode & (old.earlier ?? OPEN)
  return earlier === undefined ? found : { ...found, earlier }
}

/** Looks at what may have changed since the last survey's snapshot, or at all files. It leaves that survey as it is. */
async function survey({ projectID, root, directory }: Before, tree?: string, last?: Survey): Promise<Survey> {
  const began = performance.now()
  if (tree && last?.tree && began < last.until) {
    const args = ["diff-tree", "-r", "-z", "--no-renames", "--name-only", last.tree, tree]
    const changed = tree === last.tree ? [] : await ChangesGit.list(ChangesTrees.snapshots(projectID, root), args)
    const paths = [...changed, ...last.large]
    if (paths.length === 0) return last
    const [found, modes] = [await lookAtAll(root, paths), new Map(last.modes)]
    for (const path of new Set([...paths, ...found.keys()])) {
      const old = last.modes.get(path)
      const now = old ? seenAgain(old, found.get(path)) : found.get(path)
      if (now) modes.set(path, now)
    }
    return { ...last, tree, modes }
  }
  const modes = await lookAtAll(root, await ChangesGit.list({ cwd: directory }, LIST))
  for (const [path, old] of last?.modes ?? []) modes.set(path, seenAgain(old, modes.get(path)))
  const large = [...modes.keys()].filter((path) => isLarge(modes.get(path)))
  return { modes, large, tree, until: began + REUSE * (performance.now() - began) }
}

/** Keeps the latest survey of each directory in which a child runs commands. */
export function make() {
  const surveys = new Map<string, Promise<Survey | undefined>>()
  return {
    /** For when no step is open. */
    clear: () => surveys.clear(),

    /** Call this before each command of a step that began with this snapshot. */
    async before(step: Before, tree: string | undefined, input: unknown): Promise<void> {
      const { root, directory } = step
      if (!step.survey) {
        const next = Promise.resolve(surveys.get(directory)).then((last) => survey(step, tree, last).catch(() => last))
        surveys.set(directory, next)
        const found = await next
        step.survey ??= found?.modes
      }
      const { command, workdir } = Object(input) as Record<string, unknown>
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
  isLarge(named.get(path) ?? survey?.get(path))

/** Makes what gives a part of one of these changes the permissions that its snapshots lack. */
export async function after(step: Before & { readonly started: number }, changes: ReadonlyMap<string, Change>) {
  const { root, named, survey, started } = step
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
  const seen = (path: string) => [named, survey, now].flatMap((modes) => modes?.get(path) ?? [])
  const was = (path: string) => seen(path)[0]?.mode
  /** A file that is newer than the step's first snapshot says nothing of the one that is in there. */
  const inSnapshot = (path: string, { id }: Content) =>
    seen(path).find(({ born }) => born < started)?.mode ?? survey?.get(path)?.earlier ?? moved.get(id) ?? PRIVATE
  return <Part extends Change>(path: string, part: Part) => ({
    ...part,
    from: ChangesContent.asPrivateAs(
      part.from,
      part.from.id === changes.get(path)!.from.id ? inSnapshot(path, part.from) : was(path),
    ),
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
