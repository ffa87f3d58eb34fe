import { spawnSync } from "node:child_process"
import type { Sandbox } from "#lab/sandbox"

// opencode lists every folder that it has run in as a project, and has no call that removes one.
const FORGET = `
  const db = new (require("bun:sqlite").Database)(process.env.DB, { readwrite: true })
  db.run("pragma busy_timeout = 10000; pragma foreign_keys = on")
  db.run("delete from project where worktree = ? and id not in (select project_id from session_v2)", [process.env.FOLDER])`

/** Takes the check's sessions and its folder out of the user's history. Synchronous, so that it can run at exit. */
export function erase(binary: string, sandbox: Sandbox, serverURL: string, rootID: string) {
  const run = (args: string[], env: Record<string, string> = {}) =>
    spawnSync(binary, args, {
      cwd: sandbox.project,
      env: sandbox.env({ config: {}, env }),
      encoding: "utf8",
      timeout: 60_000,
    })
  if (run(["session", "delete", rootID, "--server", serverURL]).status !== 0)
    return console.error(`The check's session is left. Delete it with: opencode session delete ${rootID}`)
  const DB = run(["debug", "paths", "db"]).stdout.trim()
  if (run(["-e", FORGET], { BUN_BE_BUN: "1", DB, FOLDER: sandbox.project }).status !== 0)
    console.error(`opencode may still list the check's deleted folder, ${sandbox.project}, as a project.`)
}
