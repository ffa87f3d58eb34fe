import type { Session } from "#lab/session"
import { read, STATES, summary, type Result, type Run } from "./record"

export interface Audit {
  runs: number
  /** Runs whose parent has no result with their state and exactly their answers. */
  lost: string[]
  /** Results that are left when each run has taken its one. */
  doubled: string[]
}

/** Pairs each finished run in the store, at any depth, with a result in its parent. */
export async function audit(roots: readonly Session[]): Promise<Audit> {
  const found: Audit = { runs: 0, lost: [], doubled: [] }

  /** `stoppedAt` is when the parent, or a subagent above it, was last stopped or failed. */
  async function below(parent: Session, results: readonly Result[], stoppedAt = -Infinity) {
    for (const child of await parent.children()) {
      const stored = await read(child)
      const own = results.filter(({ childID }) => childID === child.id)
      const told = own.map((each) => summary(each.state, each.answers))
      for (const [number, run] of stored.runs.entries()) {
        const expected = summary(STATES[run.outcome], run.answers)
        const index = told.indexOf(expected)
        // A parent that is stopped with its child is not told of that. It keeps every result that it had not read yet.
        const together = stoppedAt >= (stored.runs[number - 1]?.endedAt ?? 0)
        const owed = run.outcome !== "interrupted" || !(together || sharesStop(run, own))
        found.runs++
        if (index >= 0) told.splice(index, 1)
        else if (owed) found.lost.push(`${child.id} ${expected}`)
      }
      const capped = told.join() === "cancelled" && (await cappedBetweenRuns(child, own))
      if (!capped) found.doubled.push(...told.map((result) => `${child.id} ${result}`))
      const stops = [
        ...stored.runs.filter(({ outcome }) => outcome !== "succeeded").map(({ endedAt }) => endedAt),
        ...own.filter(({ state }) => state === "cancelled").map(({ at }) => at),
      ]
      await below(child, stored.results, Math.max(stoppedAt, ...stops))
    }
  }

  for (const root of roots) {
    await root.rested()
    await below(root, (await read(root)).results)
  }
  return found
}

/** A prompt that arrives in the middle of a stop begins a run, which that stop ends too. Its one result comes after both. */
const sharesStop = (run: Run, results: readonly Result[]) =>
  run.straggler && results.some(({ state, at }) => state === "cancelled" && at >= run.endedAt)

/**
 * The one right result that has no run. When the user interrupts a held child, its own children go on, and its result
 * names them and promises another. If `tree_cost` is reached before they wake it, that notice takes the promised one's place.
 */
async function cappedBetweenRuns(child: Session, results: readonly Result[]) {
  const [promising, last] = results.slice(-2)
  if (!promising || !last?.text.includes("tree_cost") || promising.text.includes("tree_cost")) return false
  return (await child.children()).some(({ id }) => promising.text.includes(id))
}
