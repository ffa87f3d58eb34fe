import { execFileSync } from "node:child_process"
import fs from "node:fs"
import os from "node:os"
import path from "node:path"
import { Effect, Scope } from "effect"
import { onTestFinished } from "vitest"
import { ChangesChoice } from "#core/changes/choice"
import { ChangesContent } from "#core/changes/content"
import { ChangesDiff } from "#core/changes/diff"
import { ChangesLocks } from "#core/changes/locks"
import { ChangesLog } from "#core/changes/log"
import { ChangesMove } from "#core/changes/move"
import { ChangesReport } from "#core/changes/report"

export function temporary() {
  const directory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "changes-test-")))
  onTestFinished(() => fs.rmSync(directory, { recursive: true, force: true }))
  return directory
}

export const git = (cwd, args, input?) =>
  execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
    cwd,
    input,
    env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" },
    stdio: "pipe",
  }).toString()

/** Every file under a directory, with its kind and bytes. */
export const contents = (root) =>
  Object.fromEntries(
    fs
      .readdirSync(root, { recursive: true, withFileTypes: true })
      .filter((entry) => !entry.isDirectory())
      .map((entry) => path.join(entry.parentPath, entry.name))
      .filter((file) => !file.includes(`${path.sep}.git${path.sep}`))
      .map((file) => {
        const info = fs.lstatSync(file)
        const mark = info.mode & 0o100 ? "executable: " : ""
        const content = info.isSymbolicLink() ? `-> ${fs.readlinkSync(file)}` : mark + fs.readFileSync(file, "latin1")
        return [path.relative(root, file), content]
      }),
  )

/** Real files and the real log, undo and apply, over a store in memory. */
export async function project(files = {}) {
  const base = temporary()
  const root = path.join(base, "project")
  const at = (file) => path.join(root, file)
  const write = (file, content) => {
    fs.mkdirSync(path.dirname(at(file)), { recursive: true })
    fs.writeFileSync(at(file), content)
  }
  fs.mkdirSync(root)
  Object.entries(files).forEach(([file, content]) => write(file, content))

  const stored = new Map()
  const store = { broken: false }
  const storage = {
    get: (key) => Effect.sync(() => ({ value: stored.has(key) ? JSON.parse(stored.get(key)) : undefined })),
    put: (key, value) =>
      Effect.suspend(() =>
        store.broken ? Effect.die("killed") : Effect.succeed(stored.set(key, JSON.stringify(value))),
      ),
  }
  const run = (effect) => Effect.runPromise(Scope.provide(effect, Scope.makeUnsafe()))
  const logs = await run(ChangesLog.make(storage, path.join(base, "copies"), () => Effect.succeed([])))
  const move = ChangesMove.make(logs, await run(ChangesLocks.make))
  const clock = { now: 0 }
  const since = Date.now()
  const steps = async (child) => ChangesReport.stepsOf(child, await run(logs.get(child)))

  const shift = async (child, out, choice = {}) => {
    const all = (await steps(child)).filter(({ edit }) => !edit.out === !!out).map((step) => ({ ...step, out }))
    const moved = Effect.flatMap(ChangesChoice.settle(all, choice), (steps) =>
      move.run({ sessionID: child, steps, since }),
    )
    return run(Effect.match(moved, { onSuccess: () => undefined, onFailure: (error) => error.message }))
  }

  return {
    base,
    root,
    at,
    write,
    store,
    steps,
    contents: () => contents(root),
    /** Records what `change` does to these files as a child's. */
    async edit(child, paths, change, shell?) {
      const read = () => Promise.all([paths].flat().map((file) => ChangesContent.read(at(file))))
      const before = await read()
      change()
      const edits = (await read()).map((to, index) => {
        return { root, path: [paths].flat()[index], from: before[index], to, at: ++clock.now, shell }
      })
      await run(
        logs.add(
          child,
          edits.filter((edit) => edit.from.id !== edit.to.id),
        ),
      )
    },
    /** These give the reason if they refuse. */
    undo: (child, choice?) => shift(child, "undo", choice),
    apply: (child, choice?) => shift(child, undefined, choice),
    recover: () => run(Effect.flatMap(move.unfinished, Effect.forEach(move.recover))),
    logs,
    run,
    async report(child) {
      const { files, changes } = await run(ChangesReport.describe(logs, await steps(child)))
      return { files, diff: await ChangesDiff.patch(changes) }
    },
  }
}
