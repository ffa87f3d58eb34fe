export * as ChangesTrees from "./trees.js"

import { createHash } from "node:crypto"
import os from "node:os"
import path from "node:path"
import { ChangesContent } from "./content.js"
import { ChangesGit, type Repository } from "./git.js"
import type { Change } from "./merge.js"

/** Of more files than this at once, the rest are listed, and no copy of them is kept. */
export const MAX_FILES = 2_000

/** What git has worked out for one step serves others for this long. */
const SHARED_MS = 5_000

const ABSENT = "000000"
const SUBMODULE = "160000"

/** Changed files get copies first, since an install or a build can add or delete thousands. */
const rank = ({ from, to }: Change<{ mode: string }>) => Number(from.mode === ABSENT || to.mode === ABSENT)

/** Where opencode keeps its own data. */
export const dataFolder = (): string =>
  path.join(process.env.XDG_DATA_HOME || path.join(os.homedir(), ".local", "share"), "opencode")

/** The repository that holds the snapshots which opencode takes of a project before and after each step. */
export function snapshots(projectID: string, root: string): Repository {
  const name = createHash("sha1").update(root).digest("hex")
  return { cwd: root, env: { GIT_DIR: path.join(dataFolder(), "snapshot", projectID, name), GIT_WORK_TREE: root } }
}

/** A name that is not UTF-8 reaches us spoiled, and names no file. */
export const isSpoiled = (file: string): boolean => file.includes("\uFFFD")

/**
 * Checks out into `folder` those of these files that a repository passes through a filter, as git-crypt and Git LFS have
 * it do, as far as it has their blobs.
 */
async function checkOutFiltered(at: Repository, files: readonly string[], folder: string): Promise<Set<string>> {
  const fields = await ChangesGit.list(at, ["check-attr", "-z", "--stdin", "filter"], ChangesGit.joined(files))
  const filtered = fields.filter((_, index) => index % 3 === 0 && !/^(unspecified|unset)$/.test(fields[index + 2]!))
  const args = ["checkout-index", "-z", "--stdin", `--prefix=${folder}/`]
  if (filtered.length > 0) await ChangesGit.run(at, args, { input: ChangesGit.joined(filtered), highest: 255 })
  return new Set(filtered)
}

/** A path that differs between two trees. `line` is all that git says of it. */
interface Entry extends Change<{ readonly mode: string; readonly hash: string }> {
  readonly line: string
  readonly file: string
}

type Wanted = (file: string) => boolean

const only = (entries: readonly Entry[], wanted: Wanted) => entries.filter(({ file }) => wanted(file))

async function differing(repository: Repository, trees: Change<string>): Promise<Entry[]> {
  const { stdout } = await ChangesGit.run(repository, ["diff-tree", "-r", "-z", "--no-renames", trees.from, trees.to])
  return [...stdout.toString().matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g)]
    .map(([line, fromMode = "", toMode = "", fromHash = "", toHash = "", file = ""]) => ({
      line,
      file,
      from: { mode: fromMode, hash: fromHash },
      to: { mode: toMode, hash: toHash },
    }))
    .filter(({ file, from, to }) => !isSpoiled(file) && from.mode !== SUBMODULE && to.mode !== SUBMODULE)
    .toSorted((a, b) => rank(a) - rank(b))
}

/** A repository of snapshots starts with the blobs of its `origin`, but lacks the filters that make files of them. */
async function checkOut(
  repository: Repository,
  entries: readonly Entry[],
  origin?: Repository,
): Promise<Map<string, Change>> {
  if (entries.length === 0) return new Map()

  return ChangesGit.scratch(async ({ cwd }) => {
    const copied = (side: "from" | "to") =>
      new Set(entries.filter((entry) => entry[side].mode !== ABSENT).slice(0, MAX_FILES))
    const kept = { from: copied("from"), to: copied("to") }
    for (const side of ["from", "to"] as const) {
      const at = { ...repository, env: { ...repository.env, GIT_INDEX_FILE: path.join(cwd, `${side}.index`) } }
      const input = [...kept[side]].map((entry) => `${entry[side].mode} ${entry[side].hash}\t${entry.file}\0`).join("")
      if (!input) continue
      await ChangesGit.run(at, ["update-index", "-z", "--index-info"], { input })
      await ChangesGit.run(at, ["checkout-index", "--all", `--prefix=${path.join(cwd, side)}/`])
    }
    const old = [...kept.from].map(({ file }) => file)
    // With this index, git still finds a `.gitattributes` that has been deleted.
    const own = origin && { ...origin, env: { GIT_INDEX_FILE: path.join(cwd, "from.index") } }
    const filtered = own && old.length > 0 ? await checkOutFiltered(own, old, path.join(cwd, "own")) : undefined
    const changes = new Map<string, Change>()
    for (const entry of entries) {
      const read = async (side: "from" | "to") => {
        if (entry[side].mode === ABSENT) return ChangesContent.NONE
        const smudged =
          side === "from" && filtered?.has(entry.file) && (await ChangesContent.stat(path.join(cwd, "own", entry.file)))
        const file = path.join(cwd, smudged ? "own" : side, entry.file)
        const content = kept[side].has(entry) ? await ChangesContent.read(file) : undefined
        return content && !ChangesContent.isUnkept(content.id) ? content : ChangesContent.unkept(entry[side].hash)
      }
      changes.set(entry.file, { from: await read("from"), to: await read("to") })
    }
    return changes
  })
}

/** What differs between two git trees, by path. The contents are as git would check them out, line ends included. */
export const between = async (
  repository: Repository,
  trees: Change<string>,
  wanted: Wanted = () => true,
): Promise<Map<string, Change>> => checkOut(repository, only(await differing(repository, trees), wanted))

function share<T>(shared: Map<string, T>, keys: readonly string[], value: T): T {
  for (const key of keys) shared.set(key, value)
  setTimeout(() => keys.forEach((key) => shared.delete(key)), SHARED_MS).unref()
  return value
}

/** Makes the same for two of opencode's snapshots. Steps that overlap have the same changes, and share git's work. */
export function ofSteps() {
  const compared = new Map<string, Promise<Entry[]>>()
  const checkedOut = new Map<string, Promise<Map<string, Change>>>()
  return async (projectID: string, root: string, trees: Change<string>, wanted: Wanted) => {
    if (trees.from === trees.to) return new Map<string, Change>()
    const [repository, pair] = [snapshots(projectID, root), root + trees.from + trees.to]
    const entries = only(await (compared.get(pair) ?? share(compared, [pair], differing(repository, trees))), wanted)
    // What each of these comes to depends on the others.
    if (entries.length > MAX_FILES || entries.some(({ file }) => file.endsWith(".gitattributes")))
      return checkOut(repository, entries, { cwd: root })
    const keyOf = ({ line }: Entry) => root + line
    const fresh = entries.filter((entry) => !checkedOut.has(keyOf(entry)))
    void share(checkedOut, fresh.map(keyOf), checkOut(repository, fresh, { cwd: root }))
    const all = await Promise.all(entries.map((entry) => checkedOut.get(keyOf(entry))!))
    return new Map(entries.map(({ file }, index) => [file, all[index]!.get(file)!]))
  }
}
