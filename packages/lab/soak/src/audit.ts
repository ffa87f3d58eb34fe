import type { Session } from "#lab/session"
import { read, STATES, summary } from "./record"

export interface Audit {
  runs: number
  /** Runs whose parent has no result with their state and exactly their answers. */
  lost: string[]
  /** Results that are left when each run has taken its one. */
  doubled: string[]
}

/** Pairs each finished run in the store with a result in its parent. */
export async function audit(roots: readonly Session[]): Promise<Audit> {
  const found: Audit = { runs: 0, lost: [], doubled: [] }
  for (const root of roots) {
    await root.rested()
    const { results } = await read(root)
    for (const child of await root.children()) {
      const own = results.filter(({ childID }) => childID === child.id)
      const told = own.map((each) => summary(each.state, each.answers))
      for (const run of (await read(child)).runs) {
        const expected = summary(STATES[run.outcome], run.answers)
        const index = told.indexOf(expected)
        found.runs++
        if (index < 0) found.lost.push(`${child.id} ${expected}`)
        else told.splice(index, 1)
      }
      // `tree_cost` also stops a child with no run: one that was just launched, or whose own children still work.
      const capped = own.filter(({ text }) => text.includes("tree_cost")).length === 1
      if (capped && told.join() === "cancelled") continue
      found.doubled.push(...told.map((result) => `${child.id} ${result}`))
    }
  }
  return found
}
