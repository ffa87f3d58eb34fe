import { execFileSync } from "node:child_process"
import type { Lab } from "#lab/lab"
import type { Step } from "#lab/step"
import { inLab, range, row, timed, warmUp, type Subject } from "../row"

const FILES_EACH = 5

const pathOf = (index: number) => `src/${index % 500}/${index}.ts`

function repository(lab: Lab, files: number) {
  for (const index of range(files)) lab.sandbox.write(pathOf(index), `export const value = ${index}\n`)
  const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
  for (const args of [["init"], ["add", "--all"], ["commit", "--quiet", "--message", "All files"]])
    execFileSync("git", [...identity, ...args], {
      cwd: lab.sandbox.project,
      env: lab.sandbox.env({ config: {} }),
      stdio: "ignore",
    })
}

/** One step launches the children, and each makes one call a step on files of its own. Ends when the root is idle. */
async function wave(lab: Lab, children: number, call: (step: Step, path: string) => Step) {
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
  return timed(async () => {
    range(children).forEach(() => first.call("subagent", { agent: "general", description: "Task", prompt: "Do it." }))
    first.end()
    await root.ended()
  })
}

const measure = (subject: Subject) =>
  inLab(
    subject,
    async (lab) => {
      const children = subject.size(20)
      repository(lab, Math.max(subject.size(50_000), children * FILES_EACH))
      await lab.serve()
      await warmUp(lab)
      const reading = await wave(lab, children, (step, path) => step.call("read", { path }))
      const editing = await wave(lab, children, (step, path) =>
        step.call("edit", { path, oldString: "value", newString: "other" }),
      )
      if (!lab.sandbox.read(pathOf(children * FILES_EACH - 1))?.includes("other"))
        throw new Error("A file was not edited")
      return { editing, reading }
    },
    { serve: false },
  )

export const edits = row({
  name: "edits",
  title: "20 children with five files each, of 50,000 in git",
  budget: 600,
  metrics: {
    editing: { label: "time to edit them", unit: "ms", target: { ratio: 1.1 } },
    reading: { label: "time to read them", unit: "ms", target: { ratio: 1.03 } },
  },
  measure,
})
