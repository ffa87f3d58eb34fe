import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll } from "vitest"
import { project } from "#binary/index"

/** A folder for one test file, with a space in its path. */
export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "opencode supervise-")))
  afterAll(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** Runs a program to its end. */
export async function run(command, args, options = {}) {
  const child = spawn(command, args, { stdio: ["ignore", "pipe", "pipe"], ...options })
  const output = { stdout: "", stderr: "" }
  child.stdout.on("data", (text) => (output.stdout += text))
  child.stderr.on("data", (text) => (output.stderr += text))
  const [code] = await once(child, "close")
  return { code, ...output }
}

/** `npm run <name> -- <args>`, typed in `cwd`. */
export function script(name, args, cwd = project) {
  return run("npm", ["run", "--silent", "--prefix", project, name, "--", ...args], { cwd })
}
