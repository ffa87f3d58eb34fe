export * as ChangesWorktree from "./worktree.js"

import fs from "node:fs/promises"
import path from "node:path"
import { ChangesConfig } from "./config.js"
import { ChangesContent } from "./content.js"
import { ChangesGit, type Repository } from "./git.js"
import type { Edit, Worktree } from "./log.js"
import type { Change } from "./merge.js"
import { ChangesModes } from "./modes.js"
import { ChangesTrees } from "./trees.js"

const OBJECTS = "subagent-objects"

export const top = (directory: string): Promise<string> =>
  ChangesGit.text({ cwd: directory }, ["rev-parse", "--show-toplevel"]).then(ChangesContent.real)

export const hasCommit = (root: string): Promise<boolean> =>
  ChangesGit.run({ cwd: root }, ["rev-parse", "--verify", "HEAD"]).then(
    () => true,
    () => false,
  )

/** The files whose changes git is told not to see. Those that a sparse checkout leaves out have none. */
async function overlooked(origin: string): Promise<string[]> {
  const listed = await ChangesGit.list({ cwd: origin }, ["ls-files", "-v", "-z"])
  const files = listed.flatMap((line) => (/^[Sa-z] /.test(line) ? line.slice(2) : []))
  const found = await Promise.all(files.map((file) => ChangesContent.stat(path.join(origin, file))))
  return files.filter((_, index) => found[index]?.isFile())
}

/**
 * Gives a new worktree the changes that are not committed in its origin, and the config for work in `folder` of it.
 * Returns the tree that it starts from.
 */
export async function seed(origin: string, directory: string, folder: string): Promise<string> {
  const args = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules"]
  const status = (await ChangesGit.list({ cwd: origin }, args)).map((line) => line.slice(3))
  const files = [...status, ...(await overlooked(origin))]
  const config = await ChangesConfig.ignored(origin, folder)
  // Those that git tracks come first, so a folder is emptied before a file takes its place.
  for (const file of [...files, ...config]) {
    const [from, to] = [path.join(origin, file), path.join(directory, file)]
    if (!(await ChangesContent.isDirect(to))) continue
    const info = await ChangesContent.stat(from)
    if (await ChangesContent.stat(to)) await fs.rm(to, { recursive: true })
    if (info && !info.isDirectory()) await fs.cp(from, to, { verbatimSymlinks: true })
  }
  await ChangesConfig.relink(origin, directory, folder)
  await ChangesModes.mirror(origin, directory)
  const tracked = config.filter((file) => !ChangesConfig.isGenerated(file))
  const at = await repository(directory)
  const { tree } = await capture(at, [...files, ...tracked])
  // What the user has staged is in their store, from which git may collect it.
  const pack = ["pack-objects", "--quiet", "--revs", "--non-empty", path.join(at.objects, "pack", "pack")]
  await ChangesGit.run(at, pack, { input: `${tree}\n^HEAD^{tree}\n` })
  return tree
}

/** What a copy of a worktree began with beyond that one's `tree`, because its owner went on working meanwhile. */
export async function gained(source: Worktree, copy: Worktree): Promise<Map<string, Change>> {
  const [at, objects] = [await repository(copy.directory), await objectsOf(source.directory)]
  const env = { ...at.env, GIT_ALTERNATE_OBJECT_DIRECTORIES: objects }
  const changes = await ChangesTrees.between({ ...at, env }, { from: source.tree, to: copy.tree })
  // Ignored files are not copied.
  for (const [file, { to }] of changes)
    if (to === ChangesContent.NONE && (await ChangesContent.stat(path.join(source.directory, file))))
      changes.delete(file)
  return changes
}

/**
 * What has changed in a worktree since it was that tree. If somebody has removed it, nothing more can. A tree has a file
 * only as git converts it, so files go by their bytes, and by what the `edits` so far have left in them.
 */
export async function since(worktree: Worktree, written: ReadonlySet<string>, edits: readonly Edit[]) {
  const { directory } = worktree
  const changes = new Map<string, Change>()
  const converted = new Set(worktree.converted)
  if (!(await ChangesContent.stat(path.join(directory, ".git"))))
    return { tree: worktree.tree, changes, converted: [...converted], partial: undefined }
  const at = await repository(directory)
  const logged = Map.groupBy(edits, (edit) => edit.path)
  const made = (file: string, own = logged.get(file)) =>
    own?.[0]?.from === ChangesContent.NONE.id && own.every(({ out }) => out) && !written.has(file)
  if (edits.some((edit) => edit.from === ChangesContent.NONE.id))
    for (const file of await dropIgnored(at, made)) converted.delete(file)
  const { tree, partial, present } = await capture(at, [...written, ...converted])
  const byGit = await ChangesTrees.between(at, { from: worktree.tree, to: tree })
  const base = await checkedOut(at, tree, new Set(present.filter((file) => !byGit.has(file) && !logged.has(file))))
  for (const file of new Set([...byGit.keys(), ...present])) {
    const seen = byGit.get(file)
    const disk = !seen || seen.to.data ? await ChangesContent.read(path.join(directory, file)) : undefined
    const to = disk?.data ? disk : seen?.to
    const id = logged.get(file)?.at(-1)?.to
    const from = id ? { id } : (seen?.from ?? base.get(file)?.to)
    if (!from || !to) continue
    if (from.id !== to.id) {
      // A checkout does not have the permissions of the project's own file.
      const mode = ChangesContent.glance(path.join(worktree.origin, file))?.mode
      changes.set(file, { from: ChangesContent.asPrivateAs(from, mode), to: ChangesContent.asPrivateAs(to, mode) })
    }
    if (seen && seen.to.id !== to.id && !written.has(file)) converted.add(file)
  }
  return { tree, partial, changes, converted: [...converted] }
}

/** Takes those files out of our index that git has come to ignore, if a command `made` them and the project lacks them. */
async function dropIgnored(at: Repository, made: (file: string) => boolean): Promise<string[]> {
  const listed = await ChangesGit.list(at, ["ls-files", "--cached", "--ignored", "--exclude-standard", "-z"])
  const files = listed.filter((file) => made(file))
  const input = ChangesGit.joined(files)
  if (input) await ChangesGit.run(at, ["update-index", "--force-remove", "-z", "--stdin"], { input })
  return files
}

/** These files of a tree, each as the `to` of a change. */
async function checkedOut(at: Repository, tree: string, files: ReadonlySet<string>): Promise<Map<string, Change>> {
  if (files.size === 0) return new Map()
  return ChangesTrees.between(at, { from: await ChangesGit.text(at, ["mktree"]), to: tree }, (file) => files.has(file))
}

const objectsOf = async (directory: string) =>
  path.join(await ChangesGit.text({ cwd: directory }, ["rev-parse", "--absolute-git-dir"]), OBJECTS)

/**
 * The worktree with an index and a store of objects of our own, so that the user's repository gains nothing. They are
 * in the worktree's folder under `.git`, and go with it.
 */
async function repository(directory: string): Promise<Repository & { readonly objects: string }> {
  const paths = await ChangesGit.text({ cwd: directory }, ["rev-parse", "--git-dir", "--git-common-dir"])
  const [own = "", common = ""] = paths.split("\n").map((each) => path.resolve(directory, each))
  const [objects, index] = [path.join(own, OBJECTS), path.join(own, "subagent-index")]
  if (!(await ChangesContent.stat(index))) {
    await fs.mkdir(path.join(objects, "info"), { recursive: true })
    await fs.writeFile(
      path.join(objects, "info", "alternates"),
      `${path.relative(objects, path.join(common, "objects"))}\n`,
    )
    await fs.cp(path.join(own, "index"), index, { preserveTimestamps: true })
  }
  // Only a kill leaves this lock behind, since one capture runs at a time.
  await fs.rm(`${index}.lock`, { force: true })
  return { cwd: directory, objects, env: { GIT_INDEX_FILE: index, GIT_OBJECT_DIRECTORY: objects } }
}

/**
 * The worktree's files as a git tree. Of those that git ignores, it has those of `also` that are `present`. It is `partial` if there are
 * files in a submodule or in another repository, which no tree can hold, or with names that are not UTF-8.
 */
async function capture(at: Repository, also: readonly string[]) {
  // A repository inside it that has no commit cannot be added, which exits with 1.
  const added = await ChangesGit.run(at, ["-c", "core.safecrlf=false", "add", "--all", "--ignore-errors"], {
    highest: 1,
  })
  const index = await ChangesGit.list(at, ["ls-files", "--stage", "-z"])
  const nested = index.flatMap((entry) => /^160000 .*?\t(.*)/s.exec(entry)?.[1] ?? [])
  const inside = await Promise.all(nested.map((folder) => fs.readdir(path.join(at.cwd, folder)).catch(() => [])))
  const own = also.filter((file) => !nested.some((folder) => file.startsWith(`${folder}/`)))
  const top = await ChangesContent.real(at.cwd)
  const isFile = async (file: string) =>
    (await ChangesContent.real(file)) === file && (await ChangesContent.stat(file))?.isFile()
  const found = await Promise.all(own.map((file) => isFile(path.join(top, file))))
  const present = own.filter((_, index) => found[index])
  const input = ChangesGit.joined(present)
  if (input) await ChangesGit.run(at, ["update-index", "--add", "-z", "--stdin"], { input })
  const partial = added.code > 0 || inside.flat().length > 0 || index.some(ChangesTrees.isSpoiled)
  return { tree: await ChangesGit.text(at, ["write-tree"]), partial: partial || undefined, present }
}
