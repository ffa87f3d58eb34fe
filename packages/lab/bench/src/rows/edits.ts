import { execFileSync } from "node:child_process"
import { mkdtempSync, renameSync, rmSync } from "node:fs"
import os from "node:os"
import { join } from "node:path"
import type { Lab } from "#lab/lab"
import type { Step } from "#lab/step"
import { inLab, range, row, warmUp, type Subject } from "../row"

const CHILDREN = 20
const FILES_EACH = 5

const pathOf = (index: number) => `src/${index % 500}/${index}.ts`

type Call = (step: Step, path: string) => Step

const PARTS = ["src", ".git"]

function git(lab: Lab, ...args: string[]) {
  const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
  execFileSync("git", [...identity, ...args], {
    cwd: lab.sandbox.project,
    env: lab.sandbox.env({ config: {} }),
    stdio: "ignore",
  })
}

/** The folders in which repositories wait between two rounds. */
const shelved: string[] = []

function newShelf() {
  const folder = mkdtempSync(join(os.tmpdir(), "opencode-bench-"))
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }))
  return folder
}

const move = (from: string, to: string) => PARTS.forEach((part) => renameSync(join(from, part), join(to, part)))

/** A repository is used again in the next round. To write and delete its files takes longer than the work, and disturbs it. */
async function inRepository<T>(lab: Lab, files: number, work: () => Promise<T>) {
  const shelf = shelved.pop()
  if (shelf) move(shelf, lab.sandbox.project)
  else {
    for (const index of range(files)) lab.sandbox.write(pathOf(index), `export const value = ${index}\n`)
    for (const args of [["init"], ["add", "src"], ["commit", "--quiet", "--message", "All files"]]) git(lab, ...args)
    execFileSync("sync")
  }
  const result = await work()
  git(lab, "reset", "--hard")
  const folder = shelf ?? newShelf()
  move(lab.sandbox.project, folder)
  shelved.push(folder)
  return result
}

/** One step launches the children, and each makes one call a step on files of its own. Ends when the root is idle. */
async function wave({ size, stopwatch }: Subject, lab: Lab, call: Call) {
  const root = await lab.root()
  const calls = new Map<string, number>()
  const next = { file: 0 }
  const turn = root.step()
  await root.prompt("Delegate.")
  const first = await turn
  root.respond((step) => step.text("Done.").end())
  lab.model.respond((step) => {
    const made = calls.get(step.request.sessionID) ?? 0
    calls.set(step.request.sessionID, made + 1)
    return (made < FILES_EACH ? call(step, pathOf(next.file++)) : step.text("Done.")).end()
  })
  const work = async () => {
    range(size(CHILDREN)).forEach(() =>
      first.call("subagent", { agent: "general", description: "Task", prompt: "Do it." }),
    )
    first.end()
    await root.ended()
  }
  return stopwatch!(lab, work)
}

const measure = (read: Call, edit: Call) => (subject: Subject) =>
  inLab(
    subject,
    (lab) => {
      const children = subject.size(CHILDREN)
      return inRepository(lab, Math.max(subject.size(50_000), children * FILES_EACH), async () => {
        await lab.serve()
        await warmUp(lab)
        const reading = await wave(subject, lab, read)
        const editing = await wave(subject, lab, edit)
        if (!lab.sandbox.read(pathOf(children * FILES_EACH - 1))?.includes("other"))
          throw new Error("A file was not edited")
        return { editing, reading }
      })
    },
    { serve: false },
  )

export const edits = row({
  name: "edits",
  title: "20 children with five files each, of 50,000 in git",
  budget: 600,
  together: true,
  metrics: {
    editing: { label: "time to edit them", unit: "ms", target: { ratio: 1.1 } },
    reading: { label: "time to read them", unit: "ms", target: { ratio: 1.03 } },
  },
  measure: measure(
    (step, path) => step.call("read", { path }),
    (step, path) => step.call("edit", { path, oldString: "value", newString: "other" }),
  ),
})

export const commands = row({
  name: "commands",
  title: "The same, by shell commands",
  budget: 600,
  together: true,
  metrics: {
    editing: { label: "time to edit them with `sed -i`", unit: "ms" },
    reading: { label: "time to read them with `cat`", unit: "ms" },
  },
  measure: measure(
    (step, path) => step.call("shell", { command: `cat ${path}` }),
    (step, path) => step.call("shell", { command: `sed -i s/value/other/ ${path}` }),
  ),
})
