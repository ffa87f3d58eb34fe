import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import type { Lab } from "#lab/lab"

/**
 * Gives a function that holds each of `count` labs until all have called it, and moves their servers to one core. They
 * then take turns every few milliseconds, so that whatever slows the machine slows them alike.
 */
export function startingLine(count: number) {
  const core = /^Cpus_allowed_list:.*?(\d+)$/m.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "0"
  const waiting: (() => void)[] = []
  return (lab: Lab) =>
    new Promise<void>((resolve) => {
      // Not before its start, when the runtime sizes its thread pools by the cores that it may use.
      execFileSync("taskset", ["--all-tasks", "--pid", "--cpu-list", core, String(lab.server.pid)])
      if (waiting.push(resolve) === count) waiting.splice(0).forEach((start) => start())
    })
}
