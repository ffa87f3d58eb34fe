export * as ChangesDiff from "./diff.js"

import { isUtf8 } from "node:buffer"
import fs from "node:fs/promises"
import path from "node:path"
import { ChangesContent, type Content } from "./content.js"
import { ChangesGit } from "./git.js"
import { ChangesMerge, type Change } from "./merge.js"

export interface Counts {
  readonly added: number
  readonly removed: number
  readonly binary?: boolean
}

/** The one change that a series of changes to a file comes to, without what others did to it in between. */
export async function net([first, ...rest]: readonly [Change, ...Change[]]): Promise<Change> {
  let to = first.to
  for (const change of rest) to = (await ChangesMerge.merge(to, change, true)) ?? change.to
  return { from: first.from, to }
}

/** The counts of a text in which one block of lines gave way to others. Most edits are such, and git need not start. */
function ofOneBlock({ from, to }: Change): Counts | undefined {
  if ([from, to].some(({ data }) => data?.kind === "link" || data?.bytes.includes(0))) return undefined
  const lines = ({ data }: Content): string[] => data?.bytes.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? []
  const [old, now] = [lines(from), lines(to)]
  while (old.length > 0 && old.at(-1) === now.at(-1)) for (const side of [old, now]) side.pop()
  const differs = old.findIndex((line, index) => line !== now[index])
  const same = differs < 0 ? old.length : differs
  const gone = new Set(old.slice(same))
  if (now.slice(same).some((line) => gone.has(line))) return undefined
  return { added: now.length - same, removed: old.length - same }
}

/** The lines that each path gained and lost. */
export async function counts(changes: ReadonlyMap<string, Change>): Promise<Map<string, Counts>> {
  const counted = new Map<string, Counts>()
  for (const [file, change] of changes) {
    const known = ofOneBlock(change)
    if (known) counted.set(file, known)
  }
  const others = [...changes].filter(([file]) => !counted.has(file))
  const fields = ChangesGit.fields(await compare(others, ["diff", "--numstat", "-z"]))
  for (let index = 0; index < fields.length; index += 3) {
    const [numbers = "", from = "", to = ""] = fields.slice(index, index + 3)
    const [added, removed] = numbers.split("\t")
    counted.set(
      (to === "/dev/null" ? from : to).slice(2),
      added === "-" ? { added: 0, removed: 0, binary: true } : { added: Number(added), removed: Number(removed) },
    )
  }
  return counted
}

/** A unified diff that `git apply` takes. A file that is not UTF-8 is given as binary, so that the diff is a text. */
export async function patch(changes: ReadonlyMap<string, Change>, { binary = true } = {}): Promise<string> {
  const diff = binary ? ["diff", "--binary"] : ["diff"]
  const isText = ([, { from, to }]: [string, Change]) => [from, to].every(({ data }) => !data || isUtf8(data.bytes))
  const others = [...changes].filter((entry) => !isText(entry))
  const parts = await Promise.all([
    compare([...changes].filter(isText), diff),
    compare(others, ["-c", "core.attributesFile=all-binary", ...diff]),
  ])
  // Outside a repository, git names a new or deleted file by one side twice.
  return parts.join("").replace(/^diff --git ("?)[ab]\/(.+) "?[ab]\/\2$/gm, "diff --git $1a/$2 $1b/$2")
}

async function compare(changes: readonly [string, Change][], command: readonly string[]) {
  if (changes.length === 0) return Buffer.alloc(0)
  return ChangesGit.scratch(async (at) => {
    await fs.writeFile(path.join(at.cwd, "all-binary"), "* binary\n")
    await Promise.all(["a", "b"].map((side) => fs.mkdir(path.join(at.cwd, side))))
    // A path comes before those above it. So none is written through a link, which may lead to real files.
    for (const [file, { from, to }] of changes.toSorted(([a], [b]) => b.length - a.length)) {
      if (from.data) await ChangesContent.write(path.join(at.cwd, "a", file), from)
      if (to.data) await ChangesContent.write(path.join(at.cwd, "b", file), to)
    }
    const args = [...command, "--no-index", "--no-prefix", "--no-renames", "a", "b"]
    return (await ChangesGit.run(at, args, { highest: 1 })).stdout
  })
}
