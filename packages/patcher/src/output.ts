import { createHash } from "node:crypto"
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import { basename, dirname, join, relative } from "node:path"
import { lock } from "proper-lockfile"
import { BuildError, messageOf } from "./error"

/** A digest of the names and contents of these files and folders. */
export function digest(root: string, paths: readonly string[]) {
  const files = (path: string): string[] =>
    statSync(path).isDirectory() ? readdirSync(path).flatMap((name) => files(join(path, name))) : [path]
  const hash = createHash("sha256")
  for (const file of paths.flatMap((path) => files(join(root, path))).toSorted())
    hash.update(`${relative(root, file)}\0`).update(readFileSync(file))
  return hash.digest("hex")
}

/** Changes when a large file does, without reading it. */
export function identity(path: string) {
  const stat = statSync(path, { throwIfNoEntry: false })
  return stat && `${stat.size} ${stat.mtimeMs}`
}

/**
 * Makes `out` with `make` unless it was already made from the same inputs, and says whether it had to.
 * One process makes it while the others wait. It appears by a rename, so `out` is always a whole file, and a process
 * that is running the old one is not disturbed.
 */
export async function produce(
  out: string,
  inputs: string,
  log: (message: string) => void,
  make: (work: string) => Promise<string>,
) {
  const state = join(dirname(out), `.${basename(out)}.build`)
  const stamp = join(state, "stamp")
  const current = () => `${inputs} ${identity(out)}`
  const fresh = () => existsSync(stamp) && readFileSync(stamp, "utf8") === current()
  if (fresh()) return false

  prepareFolder(out, state)
  const unlock = await acquire(state, () => log(`Waiting for another build of ${out}`))
  // Named by process, so that the compiler of a build that was killed cannot write into this one.
  const work = join(state, `work-${process.pid}`)
  try {
    if (fresh()) return false
    readdirSync(state)
      .filter((name) => name !== "lock")
      .forEach((name) => discard(join(state, name)))
    mkdirSync(work)
    const made = await make(work)
    // Windows cannot replace a file that is running, but can move it away.
    if (process.platform === "win32" && existsSync(out)) renameSync(out, join(state, `old-${process.pid}`))
    renameSync(made, out)
    writeFileSync(stamp, current())
    return true
  } finally {
    discard(work)
    await unlock()
  }
}

function prepareFolder(out: string, state: string) {
  try {
    if (statSync(out, { throwIfNoEntry: false })?.isFile() === false) throw new Error("it is not a regular file")
    mkdirSync(state, { recursive: true })
  } catch (error) {
    throw new BuildError(`Cannot write ${out}: ${messageOf(error)}. Choose another place.`, { cause: error })
  }
}

async function acquire(folder: string, onWait: () => void) {
  // The holder refreshes the lock from its event loop, which parsing and downloads keep busy for a while.
  const options = { lockfilePath: join(folder, "lock"), stale: 30_000, update: 2_000, onCompromised: () => {} }
  const release = await lock(folder, options).catch((error) => {
    if (error.code !== "ELOCKED") throw new BuildError(`Cannot write in ${folder}: ${messageOf(error)}.`)
    onWait()
    return lock(folder, { ...options, retries: { forever: true, minTimeout: 200, maxTimeout: 200 } })
  })
  return () => release().catch(() => {})
}

function discard(path: string) {
  try {
    rmSync(path, { recursive: true, force: true })
  } catch {
    // Still in use. The next build tries again.
  }
}
