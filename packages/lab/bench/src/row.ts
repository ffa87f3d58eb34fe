import { pluginEntry, withoutSettings } from "#lab/host"
import { Lab, type LabOptions } from "#lab/lab"
import type { Stopwatch } from "./slices"

export interface Subject {
  binary: string
  /** It is stock, and loads our plugin. */
  plugin?: boolean
  /** Whether it has the supervision tools. Stock does the same job with what it has. */
  supervised: boolean
  /** Scales a workload down for a trial run. */
  size: (full: number) => number
  /** In a row that runs `together`, waits for the other servers of the round, and puts all on one core. */
  ready?: (lab: Lab) => Promise<void>
  /** In such a row, times work in slices that alternate with theirs. */
  stopwatch?: Stopwatch
}

export type Sample = Record<string, number>

/** An upper bound on ours ÷ stock, on ours − stock, or on our own value. */
export type Target = { ratio: number } | { extra: number } | { value: number }

export interface Metric {
  label: string
  unit: string
  target?: Target
}

/** One piece of work. `measure` does it once, in a fresh sandbox, and gives a number for each metric. */
export interface Row<Key extends string = string> {
  name: string
  title: string
  /** Rounds stop when the verdicts are clear, or when another would pass this many seconds. */
  budget: number
  /** The servers of a round are up at the same time, and share the machine by `ready` or `stopwatch`. */
  together?: boolean
  metrics: Record<Key, Metric>
  measure: (subject: Subject) => Promise<Record<NoInfer<Key>, number>>
}

export const row = <Key extends string>(definition: Row<Key>): Row => definition

/** A lab with no plugin of its own, and no record that the work does not ask for. */
export function inLab<T>({ binary, plugin }: Subject, body: (lab: Lab) => Promise<T>, options: LabOptions = {}) {
  const configs = [options.config ?? []].flat()
  const config = plugin ? [...configs.map(withoutSettings), pluginEntry(...configs)] : configs
  return Lab.with({ binary, backoff: true, record: false, timeout: 600_000, ...options, config }, body)
}

/** Loads the project and every module that a delegation needs, so that no measurement pays for that. */
export async function warmUp(lab: Lab) {
  const root = await lab.root()
  const child = await root.spawn()
  await child.finish()
  await child.result
}

export async function timed(work: () => Promise<unknown>) {
  const start = performance.now()
  await work()
  return performance.now() - start
}

export const range = (length: number) => Array.from({ length }, (_, index) => index)

export async function repeat<T>(times: number, work: (index: number) => Promise<T>) {
  const results: T[] = []
  for (const index of range(times)) results.push(await work(index))
  return results
}
