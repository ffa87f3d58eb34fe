import type { Lab } from "#lab/lab"
import { isRunEnd } from "#lab/wire"
import { marks, type Result } from "./record"

interface Run {
  text: string
  /** Absent if opencode could not store the end of the run, and so never announced it. */
  outcome?: string
}

/** Follows each run on the event stream. A store that fails has no record of some runs, so it cannot be asked. */
export class Witness {
  /** By child, oldest first. */
  readonly runs = new Map<string, Run[]>()
  readonly children = new Map<string, string[]>()
  count = 0
  /** How often a child went on after a fault of the store had failed its step. */
  rescues = 0

  constructor(lab: Lab) {
    lab.events.on((event) => {
      const { sessionID, parentID, delta } = event.data
      if (event.type === "session.created" && parentID) {
        this.children.set(parentID, [...(this.children.get(parentID) ?? []), sessionID])
        this.runs.set(sessionID, [])
      }
      const runs = this.runs.get(sessionID)
      if (runs && event.type === "session.execution.started") {
        runs.push({ text: "" })
        this.count++
      }
      const run = runs?.at(-1)
      if (run && event.type === "session.text.delta") run.text += delta
      if (run && event.type === "session.synthetic" && event.data.description?.startsWith("continued")) this.rescues++
      // A run whose start could not be stored announces only its failure, which is not that of the run before.
      if (run && isRunEnd(event)) run.outcome ??= event.type.split(".").at(-1)
    })
  }

  /** Pairs each run of a child with one of its results. `prompts` is how often the child was given work. */
  pair(childID: string, results: readonly Result[], prompts: number) {
    const runs = this.runs.get(childID) ?? []
    const left = [...results]
    const lost = runs.flatMap((run) => {
      const answers = marks("answer", run.text)
      const index = left.findIndex((result) => fits(run, answers, result))
      if (index >= 0) left.splice(index, 1)
      // Only the failure of its parent interrupts a run here, and then it may have no result. An empty wake-up has none.
      const owed = run.outcome !== "interrupted" && (run.outcome !== "succeeded" || answers.length > 0)
      return index < 0 && owed ? [`${childID} ${run.outcome ?? "never ended"} ${answers.join(" ")}`] : []
    })
    // A prompt whose run could not even start is rightly answered with an error.
    const unstarted = left
      .filter((result) => result.state !== "completed" && result.answers.length === 0)
      .slice(0, Math.max(0, prompts - runs.length))
    const doubled = left.filter((result) => !unstarted.includes(result))
    return { lost, doubled: doubled.map((result) => `${childID} ${result.state} ${result.answers.join(" ")}`) }
  }
}

function fits(run: Run, answers: readonly string[], result: Result) {
  if (run.outcome === "interrupted") return result.state === "cancelled"
  const completed = result.state === "completed"
  if (run.outcome !== undefined && completed !== (run.outcome === "succeeded")) return false
  return result.answers.join() === answers.join()
}
