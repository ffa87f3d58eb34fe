export * as ChangesGit from "./git.js"

import { execFile } from "node:child_process"
import fs from "node:fs/promises"
import os from "node:os"
import path from "node:path"

export interface Repository {
  readonly cwd: string
  readonly env?: Readonly<Record<string, string | undefined>>
}

const SETTINGS = ["core.splitIndex=false", "core.fsmonitor=false", "core.hooksPath=/dev/null"]

/** A server that a git hook started has these, and they name the user's own index. */
const INHERITED = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined }

/** Gives what git printed. An exit code above `highest` is a failure. */
export const run = (at: Repository, args: readonly string[], { input = "", highest = 0 } = {}) =>
  new Promise<{ code: number; stdout: Buffer }>((resolve, reject) => {
    const child = execFile(
      "git",
      ["--no-optional-locks", ...SETTINGS.flatMap((setting) => ["-c", setting]), ...args],
      { cwd: at.cwd, env: { ...process.env, ...INHERITED, ...at.env }, encoding: "buffer", maxBuffer: 2 ** 30 },
      (error, stdout, stderr) => {
        const code = error ? error.code : 0
        if (typeof code === "number" && code <= highest) return resolve({ code, stdout })
        reject(new Error(`git failed: ${stderr.toString().trim() || error?.message}`))
      },
    )
    // git may have exited without reading, and then its exit code tells why.
    child.stdin?.on("error", () => {}).end(input)
  })

export const text = async (at: Repository, args: readonly string[]): Promise<string> =>
  (await run(at, args)).stdout.toString().trimEnd()

/** The fields of an output that `-z` separates. */
export const fields = (stdout: Buffer): string[] => stdout.toString().split("\0").slice(0, -1)

/** The fields that a command with `-z` prints. */
export const list = async (at: Repository, args: readonly string[], input?: string): Promise<string[]> =>
  fields((await run(at, args, { input })).stdout)

/** These fields as the input of such a command. */
export const joined = (some: readonly string[]): string => some.map((field) => `${field}\0`).join("")

/** Runs `body` in an empty directory, where git sees no repository and none of the user's settings. */
export async function scratch<T>(body: (at: Repository) => Promise<T>): Promise<T> {
  const cwd = await fs.mkdtemp(path.join(os.tmpdir(), "opencode-changes-"))
  const absent = path.join(cwd, "absent")
  const env = { GIT_DIR: absent, GIT_CONFIG_GLOBAL: absent, GIT_CONFIG_NOSYSTEM: "1", XDG_CONFIG_HOME: absent }
  const unset = {
    GIT_EXTERNAL_DIFF: undefined,
    GIT_DIFF_OPTS: undefined,
    GIT_CONFIG_PARAMETERS: undefined,
    GIT_CONFIG_COUNT: undefined,
  }
  return body({ cwd, env: { ...env, ...unset } }).finally(() => fs.rm(cwd, { recursive: true, force: true }))
}
