import { spawnSync } from "node:child_process"
import fs from "node:fs"

export interface Process {
  pid: number
  command: string
}

const ps = (...args: string[]) => spawnSync("ps", args, { encoding: "utf8", maxBuffer: Infinity }).stdout ?? ""

/** A process that has ended and waits to be collected does not run. */
export const isRunning = (pid: number) => /^\s*[^Z\s]/.test(ps("-o", "stat=", "-p", String(pid)))

/** The processes that work in a folder and have this `HOME`. Windows shows neither, so there it finds none. */
export function processesIn(directory: string, home: string): Process[] {
  if (process.platform === "win32") return []
  return process.platform === "linux" ? onLinux(directory, home) : onMac(home)
}

function onLinux(directory: string, home: string) {
  const pids = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name))
  return pids.flatMap((pid) => {
    try {
      if (!fs.readlinkSync(`/proc/${pid}/cwd`).startsWith(directory)) return []
      if (!fs.readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").includes(`HOME=${home}`)) return []
      const command = fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim()
      return [{ pid: Number(pid), command }]
    } catch {
      // It has exited meanwhile, or is another user's.
      return []
    }
  })
}

// With -E, the environment follows the command.
function onMac(home: string) {
  return ps("-xwwE", "-o", "pid=,command=")
    .split("\n")
    .filter((line) => `${line} `.includes(` HOME=${home} `))
    .map((line) => ({ pid: parseInt(line), command: line.replace(/^\s*\d+ | \w+=.*/g, "") }))
}

/** Kills a process that leads a group, with that group. On Windows it kills the descendants instead. */
export function killGroup(pid: number) {
  if (process.platform === "win32") return void spawnSync("taskkill", ["/pid", String(pid), "/T", "/F"])
  kill(-pid)
}

export function kill(pid: number) {
  try {
    process.kill(pid, "SIGKILL")
  } catch {
    // Already gone.
  }
}
