import { once } from "node:events"
import { mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import spawn from "cross-spawn"
import { afterAll } from "vitest"
import { project } from "#build/binary"

/** A folder for one test file, with a space in its path. */
export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "opencode supervise-")))
  afterAll(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** Runs a program to its end. On Windows it may be a batch file, as npm is. */
export async function run(command, args, options = {}) {
  const child = spawn(command, args, { stdio: ["ignore", "pipe", "pipe"], ...options })
  const [[code], stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)])
  return { code, stdout, stderr }
}

/** `npm run <name> -- <args>`, typed in `cwd`. */
export function script(name, args, cwd = project) {
  return run("npm", ["run", "--silent", "--prefix", project, name, "--", ...args], { cwd })
}
