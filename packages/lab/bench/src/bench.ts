import { copyFileSync, mkdtempSync, rmSync } from "node:fs"
import os from "node:os"
import { join } from "node:path"
import { Lab } from "#lab/lab"
import { scoreNoticing } from "./noticing"
import { scoreOutcome } from "./outcome"
import type { Results } from "./report"
import { scoreRescues } from "./rescues"
import { alone, children, waves } from "./rows/children"
import { commands, edits } from "./rows/edits"
import { history, request, status } from "./rows/reads"
import { stall } from "./rows/stall"
import { crowded, serve, steps } from "./rows/root"
import { stream } from "./rows/streams"
import { runRow } from "./run"

const ROWS = [serve, crowded, steps, children, alone, waves, stream, edits, commands, status, history, stall, request]
export const NAMES = [...ROWS.map((row) => row.name), "rescues", "outcome", "alerts"]

export interface Options {
  stock: string
  ours: string
  /** Another build, which takes the plugin's place in the rows. */
  other?: string
  names: string[]
  rounds?: number
  scale: number
  progress: (message: string) => void
}

/** Yields the results so far after each row, so that a late failure loses none of them. */
export async function* bench(options: Options) {
  // How a file got into the page cache changes the resident size of its process by up to 8%, so all are copied alike.
  const folder = mkdtempSync(join(os.tmpdir(), "opencode-bench-"))
  const copies = {
    stock: join(folder, "stock"),
    ours: join(folder, "ours"),
    other: options.other && join(folder, "other"),
  }
  try {
    copyFileSync(options.stock, copies.stock)
    copyFileSync(options.ours, copies.ours)
    if (options.other && copies.other) copyFileSync(options.other, copies.other)
    yield* measure({ ...options, ...copies })
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

async function* measure({ stock, ours, other, names, rounds, scale, progress }: Options) {
  const size = (full: number) => Math.max(2, Math.round(full * scale))
  const plan = {
    stock: { binary: stock, supervised: false, size },
    binary: { binary: ours, supervised: true, size },
    plugin: { binary: other ?? stock, plugin: !other, supervised: true, size },
    rounds,
    progress,
  }
  const results: Results = {
    setting: await setting(stock, ours, scale),
    hosts: ["Binary", other ? "Other build" : "Plugin"],
    rows: [],
    rescues: [],
    outcome: [],
    alerts: [],
  }
  for (const row of ROWS.filter((row) => names.includes(row.name))) {
    results.rows.push(await runRow(row, plan))
    yield results
  }
  if (names.includes("outcome"))
    yield Object.assign(results, { outcome: await scoreOutcome({ stock, ours }, progress) })
  if (names.includes("alerts")) yield Object.assign(results, { alerts: await scoreNoticing({ stock, ours }, progress) })
  if (names.includes("rescues")) yield Object.assign(results, { rescues: await scoreRescues(ours, progress) })
}

function setting(stock: string, ours: string, scale: number) {
  return Lab.with({ serve: false }, async (lab) => {
    const named = async (binary: string) => `\`${(await lab.run(["--version"], { binary })).stdout.trim()}\``
    const machine = `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, ${Math.round(os.totalmem() / 2 ** 30)} GB`
    return (
      `${await named(ours)} beside ${await named(stock)}, on ${os.type()} ${process.arch} with ${machine}.` +
      (scale === 1 ? "" : ` A trial at ${scale} of the sizes named: the targets do not apply.`)
    )
  })
}
