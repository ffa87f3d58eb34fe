export * as ChangesMerge from "./merge.js"

import fs from "node:fs/promises"
import path from "node:path"
import { ChangesContent, type Content } from "./content.js"
import { ChangesGit } from "./git.js"

export interface Change<T = Content> {
  readonly from: T
  readonly to: T
}

/** Joins each change to the one before it, if nobody changed the file between them. */
export const joined = (changes: readonly Change<string>[]): Change<string>[] =>
  changes.reduce<Change<string>[]>((all, next) => {
    const last = all.at(-1)
    const change = last?.to === next.from ? { from: all.pop()!.from, to: next.to } : next
    return change.from === change.to ? all : [...all, change]
  }, [])

/**
 * Makes a change to a content that may have moved on, with git's three-way merge. Gives nothing on a conflict. With
 * `force`, the change wins wherever the two conflict.
 */
export async function merge(current: Content, { from, to }: Change, force = false): Promise<Content | undefined> {
  if (current.id === to.id) return current
  const conflict = force ? to : undefined
  // What has no copy can be neither written nor, once it is gone, brought back.
  if ([from, to].some(({ id }) => ChangesContent.isUnkept(id))) return conflict
  const [ours, base, theirs] = [current.data, from.data, to.data]
  if (current.id === from.id && !(ours && theirs)) return to
  if (!ours || !base || !theirs) return conflict
  if ([ours, base, theirs].some((side) => side.kind === "link")) return current.id === from.id ? to : conflict
  const bytes = await lines(ours.bytes, base.bytes, theirs.bytes, force)
  if (!bytes) return conflict
  // Permissions stay as they are now, unless the change makes the file executable, plain or more private.
  const { kind, mode } = base.kind === theirs.kind ? ours : theirs
  const bound = ours.mode === base.mode ? theirs.mode : ours.mode
  return ChangesContent.asPrivateAs(ChangesContent.of(kind, bytes, mode), bound)
}

async function lines(ours: Buffer, base: Buffer, theirs: Buffer, force: boolean) {
  if (ours.equals(base)) return theirs
  if (theirs.equals(base) || theirs.equals(ours)) return ours
  return ChangesGit.scratch(async (at) => {
    const sides = Object.entries({ ours, base, theirs })
    await Promise.all(sides.map(([name, bytes]) => fs.writeFile(path.join(at.cwd, name), bytes)))
    // The exit code counts the conflicts, and is 255 for a binary file.
    const args = ["merge-file", "--stdout", ...(force ? ["--theirs"] : []), "ours", "base", "theirs"]
    const { code, stdout } = await ChangesGit.run(at, args, { highest: 255 })
    return code === 0 ? stdout : undefined
  })
}
