import { createHash, randomUUID } from "node:crypto"
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import { basename, dirname, join, relative } from "node:path"
import { setTimeout } from "node:timers/promises"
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
  if (!existsSync(path)) return
  const stat = statSync(path)
  return `${stat.size} ${stat.mtimeMs}`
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
  const work = join(state, `work-${process.pid}-${randomUUID().slice(0, 8)}`)
  try {
    mkdirSync(work)
    if (fresh()) return false
    readdirSync(state)
      .filter((name) => name.startsWith("old-") || (name.startsWith("work-") && isAbandoned(name)))
      .forEach((name) => discard(join(state, name)))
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

// The lock only saves work. Two builds at once would each finish in a folder of its own.
async function acquire(folder: string, onWait: () => void) {
  const lockfilePath = join(folder, "lock")
  // The lock goes stale only after minutes: its holder refreshes it from the event loop, which a build blocks for long.
  const options = { lockfilePath, stale: 120_000, update: 2_000, onCompromised: () => {} }
  for (let waiting = false; ; waiting = true) {
    const builds = readdirSync(folder).filter((name) => name.startsWith("work-"))
    if (builds.length > 0 && builds.every(isAbandoned))
      [...builds, "lock"].forEach((name) => discard(join(folder, name)))
    const release = await lock(folder, options).catch((error) => {
      if (error.code !== "ELOCKED") throw new BuildError(`Cannot write in ${folder}: ${messageOf(error)}.`)
    })
    if (release) return () => release().catch(() => {})
    if (!waiting) onWait()
    await setTimeout(200)
  }
}

function isAbandoned(work: string) {
  try {
    process.kill(Number(work.split("-")[1]), 0)
    return false
  } catch (error) {
    return error instanceof Error && "code" in error && error.code === "ESRCH"
  }
}

function discard(path: string) {
  try {
    rmSync(path, { recursive: true, force: true })
  } catch {
    // Still in use. The next build tries again.
  }
}
