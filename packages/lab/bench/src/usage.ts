import { readFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"
import type { Lab } from "#lab/lab"
import type { Subject } from "./row"

const read = (pid: number | undefined, file: string) => readFileSync(`/proc/${pid}/${file}`, "utf8")
const field = (text: string, name: string) => Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(text)?.[1])

/** Peak resident memory in MB. NaN once the process has exited. */
export const peakMemory = (pid: number | undefined) => field(read(pid, "status"), "VmHWM") / 1024

/** User and system time of all threads in ms. The kernel counts it in hundredths of a second. */
export function cpu(pid: number | undefined) {
  const fields = read(pid, "stat").split(") ")[1]?.split(" ") ?? []
  return (Number(fields[11]) + Number(fields[12])) * 10
}

/** The compiler and the collector go on for a while after earlier work, and that is not the cost of the next. */
export async function quiet(pid: number | undefined) {
  for (let tries = 0; tries < 20; tries++) {
    const before = cpu(pid)
    await setTimeout(250)
    if (cpu(pid) - before <= 10) return
  }
}

/** What the server spends on `work`: CPU in ms, MB written to disk, and events. */
export async function cost(subject: Subject, lab: Lab, work: () => Promise<unknown>) {
  const { pid } = lab.server
  await quiet(pid)
  await subject.ready?.(lab)
  const meter = () => ({
    cpu: cpu(pid),
    written: field(read(pid, "io"), "write_bytes") / 1e6,
    events: lab.events.mark(),
  })
  const before = meter()
  await work()
  const after = meter()
  return { cpu: after.cpu - before.cpu, written: after.written - before.written, events: after.events - before.events }
}
