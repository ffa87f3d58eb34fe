import { readdirSync, readFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"
import type { Lab } from "#lab/lab"
import { quiet } from "./usage"

const SLICE_MS = 400

export type Stopwatch = (lab: Lab, work: () => Promise<unknown>) => Promise<number>

interface Runner {
  readonly pid: number | undefined
  readonly work: () => Promise<unknown>
  readonly resolve: (ms: number) => void
  readonly reject: (error: unknown) => void
  finished?: Promise<true>
  ms: number
}

/** Pauses or resumes a server and all that it has started. */
function signal(pid: number | undefined, name: "SIGSTOP" | "SIGCONT"): void {
  try {
    if (!pid) return
    process.kill(pid, name)
    const lists = readdirSync(`/proc/${pid}/task`).map((id) => `/proc/${pid}/task/${id}/children`)
    for (const list of lists) for (const child of readFileSync(list, "utf8").match(/\d+/g) ?? []) signal(+child, name)
  } catch {
    // It has exited meanwhile.
  }
}

async function inSlices(runners: readonly Runner[]) {
  try {
    await Promise.all(runners.map(({ pid }) => quiet(pid)))
    for (const { pid } of runners) signal(pid, "SIGSTOP")
    const left = [...runners]
    for (let runner = left.shift(); runner; runner = left.shift()) {
      const start = performance.now()
      signal(runner.pid, "SIGCONT")
      runner.finished ??= runner.work().then(() => true)
      const finished = await Promise.race([runner.finished, setTimeout(SLICE_MS, false)])
      signal(runner.pid, "SIGSTOP")
      runner.ms += performance.now() - start
      if (!finished) left.push(runner)
    }
    for (const { resolve, ms } of runners) resolve(ms)
  } catch (error) {
    for (const { reject } of runners) reject(error)
  } finally {
    for (const { pid } of runners) signal(pid, "SIGCONT")
  }
}

/**
 * Gives a stopwatch that waits until `count` labs have work for it. Each then has the whole machine for a slice of time
 * in turn, while the others are paused, so that whatever slows the machine slows them alike. It counts a lab's own slices.
 */
export function sharedStopwatch(count: number): Stopwatch {
  const waiting: Runner[] = []
  return (lab, work) =>
    new Promise((resolve, reject) => {
      if (waiting.push({ pid: lab.server.pid, work, resolve, reject, ms: 0 }) === count)
        void inSlices(waiting.splice(0))
    })
}
