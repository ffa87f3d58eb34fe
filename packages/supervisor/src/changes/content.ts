export * as ChangesContent from "./content.js"

import { createHash } from "node:crypto"
import { lstatSync, readFileSync, readlinkSync, type Stats } from "node:fs"
import fs from "node:fs/promises"
import path from "node:path"

/** No copy is kept of a larger file, so a change to it is listed and cannot be undone. */
export const MAX_BYTES = 5_000_000

export type Kind = "file" | "executable" | "link"

/** What a path holds at one time. Equal contents have equal IDs. */
export interface Content {
  readonly id: string
  /** Absent if there is no file, or if it is too large. A link's bytes are its target. */
  readonly data?: { readonly kind: Kind; readonly bytes: Buffer; readonly mode: number }
}

export const NONE: Content = { id: "none" }

export const unkept = (name: string): Content => ({ id: `unkept-${name}` })

export const isUnkept = (id: string): boolean => id.startsWith("unkept-")

export const of = (kind: Kind, bytes: Buffer, mode: number): Content => ({
  id: `${kind}-${createHash("sha1").update(bytes).digest("hex")}`,
  data: { kind, bytes, mode },
})

/** The content, closed to all whom `mode` does not let read. Git keeps no such thing, and no ID includes it. */
export const asPrivateAs = (content: Content, mode = 0o777): Content =>
  content.data
    ? { ...content, data: { ...content.data, mode: content.data.mode & (0o700 | mode | ((mode & 0o044) >> 2)) } }
    : content

export const stat = (file: string) =>
  fs.lstat(file).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error
    return undefined
  })

export interface Glance {
  readonly mode: number
  readonly size: number
  /** When it was made, or 0 if the file system does not say. */
  readonly born: number
}

/** Of a file or a folder, if it can be looked at. A link gives nothing. */
export function glance(file: string): Glance | undefined {
  try {
    const info = lstatSync(file, { throwIfNoEntry: false })
    return info && !info.isSymbolicLink()
      ? { mode: info.mode & 0o777, size: info.size, born: info.birthtimeMs }
      : undefined
  } catch {
    return undefined
  }
}

/** Does not follow a link. As in git, a directory is no content. */
export const read = async (file: string): Promise<Content> => readAs(file, await stat(file))

/**
 * The same, for a path that has just been looked at. That has shown that its disk answers, and handing a small read to
 * another thread would cost more than the read.
 */
export function readAs(file: string, info: Stats | undefined): Content {
  if (info?.isSymbolicLink()) return of("link", readlinkSync(file, "buffer"), 0o777)
  if (!info?.isFile()) return NONE
  if (info.size > MAX_BYTES) return unkept(`${info.size}-${info.mtimeMs}`)
  return of(info.mode & 0o100 ? "executable" : "file", readFileSync(file), info.mode & 0o777)
}

/** The same, for a path that has just been resolved or written. Gives nothing if it cannot be read. */
export function readNow(file: string): { readonly content: Content; readonly info?: Stats } | undefined {
  try {
    const info = lstatSync(file, { throwIfNoEntry: false })
    return { content: readAs(file, info), info }
  } catch (error) {
    return Object(error).code === "ENOTDIR" ? { content: NONE } : undefined
  }
}

/** Fails unless the directory has only directories in it. */
async function removeEmpty(directory: string): Promise<void> {
  for (const entry of await fs.readdir(directory, { withFileTypes: true }))
    if (entry.isDirectory()) await removeEmpty(path.join(directory, entry.name))
  await fs.rmdir(directory)
}

/** Replaces a file in one step, so that a kill leaves the old content or the new. */
export async function write(file: string, { data }: Content): Promise<void> {
  const draft = path.join(path.dirname(file), ".opencode-supervise.tmp")
  const existing = await stat(file)
  if (await stat(draft)) await fs.unlink(draft)
  if (!data) return existing && !existing.isDirectory() ? fs.unlink(file) : undefined
  if (existing?.isDirectory()) await removeEmpty(file)
  await fs.mkdir(path.dirname(file), { recursive: true })
  if (data.kind === "link") await fs.symlink(data.bytes, draft)
  else await fs.writeFile(draft, data.bytes, { mode: data.mode }).then(() => fs.chmod(draft, data.mode))
  await fs.rename(draft, file)
}

/** The path with every link resolved, as far as it exists. */
export const real = (file: string): Promise<string> =>
  fs.realpath(file).catch(async () => {
    const parent = path.dirname(file)
    return parent === file ? file : path.join(await real(parent), path.basename(file))
  })

/** Whether no link is on the way to a file. One put in place of a directory could lead out of the project. */
export const isDirect = async (file: string): Promise<boolean> =>
  (await real(path.dirname(file))) === path.dirname(file)

/** A file's path in a project, with forward slashes. There is none for a file outside it, or for one of git's own. */
export function within(root: string, file: string): string | undefined {
  const relative = path.relative(root, file)
  const parts = relative.split(path.sep)
  return path.isAbsolute(relative) || parts[0] === ".." || parts.includes(".git") ? undefined : parts.join("/")
}
