import type { Row, Sample, Subject } from "./row"
import { sharedStopwatch } from "./slices"
import { compare } from "./statistics"
import { startingLine } from "./together"

export interface Plan {
  stock: Subject
  binary: Subject
  plugin: Subject
  /** A fixed number, in place of each row's budget. */
  rounds?: number
  progress: (message: string) => void
}

const TURNS = ["stock", "binary", "plugin", "again"] as const
type Turn = (typeof TURNS)[number]
/** Fewer rounds say too little about the noise to stop on. */
const ENOUGH = 5

export type RowResult = Awaited<ReturnType<typeof runRow>>

/**
 * Each round runs stock, our binary, the plugin and stock again, and starts one place further on, so that drift favours none.
 * To stop at the first clear verdict favours a lucky one a little. A fixed number of rounds does not.
 */
export async function runRow(row: Row, plan: Plan) {
  const samples: Record<Turn, Sample[]> = { stock: [], binary: [], plugin: [], again: [] }
  const start = performance.now()
  for (let rounds = 1; ; rounds++) {
    const shift = (rounds - 1) % TURNS.length
    const turns = [...TURNS.slice(shift), ...TURNS.slice(0, shift)]
    const shared = row.together && { ready: startingLine(turns.length), stopwatch: sharedStopwatch(turns.length) }
    const take = async (turn: Turn) =>
      samples[turn].push(await row.measure({ ...plan[turn === "again" ? "stock" : turn], ...shared }))
    if (row.together) await Promise.all(turns.map(take))
    else for (const turn of turns) await take(turn)

    const metrics = Object.entries(row.metrics).map(([key, metric]) => {
      const of = (turn: Turn) => samples[turn].map((sample) => sample[key] ?? NaN)
      const beside = (turn: Turn) => {
        const series = { stock: of("stock"), ours: of(turn), again: of("again") }
        return { ...compare(series, metric.target), series }
      }
      return { key, ...metric, binary: beside("binary"), plugin: beside("plugin") }
    })
    const seconds = (performance.now() - start) / 1000
    plan.progress(`${row.name}: round ${rounds} done after ${seconds.toFixed(0)} s`)
    const clear =
      rounds >= ENOUGH &&
      metrics.flatMap(({ binary, plugin }) => [binary, plugin]).every(({ verdict }) => verdict !== "unclear")
    const spent = seconds + seconds / rounds > row.budget
    if (plan.rounds ? rounds >= plan.rounds : clear || spent)
      return { name: row.name, title: row.title, rounds, metrics }
  }
}
