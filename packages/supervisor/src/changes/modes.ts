export * as ChangesModes from "./modes.js"

import { resolve } from "node:path"
import { ChangesContent } from "./content.js"
import { ChangesLog } from "./log.js"
import type { Change } from "./merge.js"
import { ChangesTools } from "./tools.js"

export interface Named {
  readonly root: string
  /** The permissions that the files which a step's commands name had before. */
  readonly modes: Map<string, number>
}

/** Adds to a step's `modes`, since nothing tells what they were once a command has deleted the files. */
export async function before({ root, modes }: Named, directory: string, input: unknown): Promise<void> {
  const { command, workdir } = Object(input) as Record<string, unknown>
  if (typeof command !== "string") return
  let from = resolve(await ChangesContent.real(directory), typeof workdir === "string" ? workdir : "")
  const words = ChangesTools.wordsOf(command)
  for (const [index, word] of words.entries()) {
    const file = resolve(from, word)
    if (words[index - 1] === "cd") from = file
    const mode = ChangesContent.within(root, file) ? await ChangesContent.modeOf(file) : undefined
    if (mode !== undefined) modes.set(await ChangesContent.real(file), mode)
  }
}

/** Makes what gives a part of one of these changes the permissions that its snapshots lack. */
export async function after({ root, modes }: Named, changes: ReadonlyMap<string, Change>) {
  const now = new Map<string, number>()
  /** By content, for a file that has moved. */
  const moved = new Map<string, number>()
  for (const [path, { to }] of changes) {
    const mode = to.data && (await ChangesContent.modeOf(ChangesLog.fileOf({ root, path })))
    if (mode === undefined) continue
    now.set(path, mode)
    // That two files are empty is no sign of a move.
    if (to.data?.bytes.length) moved.set(to.id, mode & (moved.get(to.id) ?? mode))
  }
  return <Part extends Change>(path: string, part: Part): Part => {
    const was = modes.get(ChangesLog.fileOf({ root, path })) ?? now.get(path) ?? moved.get(changes.get(path)!.from.id)
    return {
      ...part,
      from: ChangesContent.asPrivateAs(part.from, was),
      to: ChangesContent.asPrivateAs(part.to, now.get(path)),
    }
  }
}
