export * as SubagentProcess from "./process.js"

import { execFile } from "node:child_process"
import { readdir, readFile } from "node:fs/promises"
import { uptime } from "node:os"
import { Effect, Predicate, Schedule, Schema } from "effect"

/** A process ID, with the start time that tells this process from a later one with the same ID. */
export const Info = Schema.Struct({
  pid: Schema.Int,
  /** Its start, or a moment soon after, in epoch milliseconds. */
  since: Schema.Finite,
  /** Linux only: its start in clock ticks after boot. */
  ticks: Schema.optionalKey(Schema.String),
})
export type Info = typeof Info.Type

/**
 * `replaced` means that another process has the ID now. `unsure` means that some process has it, and the start time
 * does not tell which.
 */
export type Fate = "alive" | "gone" | "replaced" | "unsure"

// The time of the boot is worked out from the clock and the uptime, which drift apart.
const BOOT_TOLERANCE_MS = 60_000
// `ps` gives whole seconds.
const START_TOLERANCE_MS = 3_000
// This is as long as opencode itself waits between SIGTERM and SIGKILL.
const GRACE = "3 seconds"
const POLL = "50 millis"

const stat = (pid: number) =>
  Effect.tryPromise(() => readFile(`/proc/${pid}/stat`, "utf8")).pipe(
    Effect.map((text) => {
      const fields = text.slice(text.lastIndexOf(")") + 2).split(" ")
      return { pid, zombie: fields[0] === "Z", parent: Number(fields[1]), group: Number(fields[2]), ticks: fields[19] }
    }),
    Effect.orElseSucceed(() => undefined),
  )

/** Linux only. */
export const parentOf = (pid: number) => Effect.map(stat(pid), (found) => found?.parent)

/** Every process, as Linux lists them. Elsewhere there are none. */
const table = Effect.tryPromise(() => readdir("/proc")).pipe(
  Effect.orElseSucceed(() => []),
  Effect.flatMap((names) => Effect.forEach(names.map(Number).filter(Number.isInteger), stat, { concurrency: 16 })),
  Effect.map((found) => found.filter(Predicate.isNotUndefined)),
)

/** What a program prints, which is nothing if it fails. */
const output = (program: string, args: readonly string[]) =>
  Effect.callback<string>((resume, signal) => {
    const options = { env: { ...process.env, TZ: "UTC", LC_ALL: "C" }, timeout: 10_000, windowsHide: true, signal }
    execFile(program, args, options, (error, stdout) => resume(Effect.succeed(error ? "" : stdout.trim())))
  })

/** Whether the signal found its target. A negative ID is a process group. */
const send = (id: number, signal: NodeJS.Signals | 0) =>
  Effect.try({ try: () => process.kill(id, signal), catch: (error) => error }).pipe(
    Effect.as(true),
    Effect.catch((error) => Effect.succeed(Predicate.hasProperty(error, "code") && error.code === "EPERM")),
  )

/** Describes a process that is running now, without starting a program to ask about it. */
export const identify = (pid: number, since: number): Effect.Effect<Info> =>
  Effect.map(stat(pid), (found) => ({ pid, since, ...(found?.ticks ? { ticks: found.ticks } : {}) }))

/** When the process that now has this ID started, if the system says. It runs a program to ask. */
export const startOf = Effect.fnUntraced(function* ({ pid }: Info) {
  const script = `(Get-Process -Id ${pid}).StartTime.ToUniversalTime().ToString('R')`
  const text = yield* process.platform === "win32"
    ? output("powershell.exe", ["-NoProfile", "-NonInteractive", "-Command", script])
    : Effect.map(output("ps", ["-o", "lstart=", "-p", String(pid)]), (date) => date && `${date} GMT`)
  return Date.parse(text) || undefined
})

const beforeBoot = ({ since }: Info) => since < Date.now() - uptime() * 1000 - BOOT_TOLERANCE_MS

/** What became of a process. `start` is asked only outside Linux, and only if the ID is in use. */
export const fate = Effect.fnUntraced(function* (info: Info, start: typeof startOf = startOf): Effect.fn.Return<Fate> {
  if (info.pid <= 0 || !(yield* send(info.pid, 0))) return "gone"
  const current = yield* stat(info.pid)
  if (current?.zombie) return "gone"
  // Ticks repeat after a boot, but a clock that was set forward looks like a boot too.
  if (current && info.ticks) return current.ticks !== info.ticks ? "replaced" : beforeBoot(info) ? "unsure" : "alive"
  if (beforeBoot(info)) return "replaced"
  const started = yield* start(info)
  if (started === undefined || started < info.since - START_TOLERANCE_MS) return "unsure"
  return started > info.since + START_TOLERANCE_MS ? "replaced" : "alive"
})

/** Whether the process has ended, and has left behind other members of its group. */
export const leftGroup = Effect.fnUntraced(function* (info: Info) {
  const { pid } = info
  return pid > 1 && !beforeBoot(info) && !(yield* send(pid, 0)) && (yield* send(-pid, 0))
})

/** Whether no process has this ID, and none is left in the group that it led. */
export const vanished = Effect.fnUntraced(function* ({ pid }: Info) {
  return pid > 1 && !(yield* send(pid, 0)) && !(yield* send(-pid, 0))
})

/** Whether anything runs in the group that this process led. In a container, nobody may collect what has ended. */
export const groupRuns = Effect.fnUntraced(function* ({ pid }: Info) {
  // To `kill`, the group -1 is every process.
  if (pid <= 1 || process.platform === "win32" || !(yield* send(-pid, 0))) return false
  const members = (yield* table).filter(({ group }) => group === pid)
  return members.length === 0 ? yield* send(-pid, 0) : members.some(({ zombie }) => !zombie)
})

/** Ends the group that this process led. The caller has to know that the ID is still that group's. */
export const endGroup = Effect.fnUntraced(function* (info: Info) {
  // No new process gets the ID of a group that still has a member.
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    if (!(yield* groupRuns(info))) return
    yield* send(-info.pid, signal)
    const emptied = Effect.repeat(groupRuns(info), { while: (runs) => runs, schedule: Schedule.spaced(POLL) })
    yield* Effect.timeoutOption(emptied, GRACE)
  }
})

/** Ends a process and the group that it leads, unless there is any doubt that it is the one described. */
export const end = Effect.fnUntraced(function* (info: Info) {
  if (info.pid <= 1 || (yield* fate(info)) !== "alive") return
  yield* process.platform === "win32" ? output("taskkill", ["/pid", String(info.pid), "/T", "/F"]) : endGroup(info)
})

const strings = (pid: number, file: "environ" | "cmdline") =>
  Effect.tryPromise(() => readFile(`/proc/${pid}/${file}`, "utf8")).pipe(
    Effect.map((text) => text.split("\0")),
    Effect.orElseSucceed((): string[] => []),
  )

/** Linux only: the first process of each group that has one of these `NAME=value` in its environment. */
export const marked = Effect.fnUntraced(function* (marks: ReadonlySet<string>) {
  const found = new Map<number, { pid: number; group: number; command: string }>()
  for (const { pid, group } of yield* table)
    if (!found.has(group) && (yield* strings(pid, "environ")).some((entry) => marks.has(entry)))
      found.set(group, { pid, group, command: (yield* strings(pid, "cmdline")).join(" ").trim() })
  return [...found.values()]
})
