export * as SubagentOwner from "./owner.js"

import { readFile } from "node:fs/promises"
import { uptime } from "node:os"
import { Effect, Predicate, Schema } from "effect"

/** The process that runs a child. */
export const Info = Schema.Struct({
  pid: Schema.Int,
  /** When it started, in epoch milliseconds. */
  since: Schema.Finite,
  /** Linux only: its start in clock ticks after boot, which tells it from a later process with the same ID. */
  ticks: Schema.optionalKey(Schema.String),
})
export type Info = typeof Info.Type

// The clock and the uptime drift apart.
const BOOT_TOLERANCE_MS = 60_000

const stat = (pid: number) =>
  Effect.tryPromise(() => readFile(`/proc/${pid}/stat`, "utf8")).pipe(
    Effect.map((text) => {
      const fields = text.slice(text.lastIndexOf(")") + 2).split(" ")
      return { zombie: fields[0] === "Z", ticks: fields[19] }
    }),
    Effect.orElseSucceed(() => undefined),
  )

export const self: Effect.Effect<Info> = Effect.map(stat(process.pid), (own) => ({
  pid: process.pid,
  since: Math.round(Date.now() - process.uptime() * 1000),
  ...(own?.ticks ? { ticks: own.ticks } : {}),
}))

/** Whether the owner is another process, and still lives. */
export const elsewhere = Effect.fnUntraced(function* (owner: Info | undefined) {
  if (!owner || owner.pid <= 0 || owner.pid === process.pid) return false
  const current = yield* stat(owner.pid)
  if (current && owner.ticks) return !current.zombie && current.ticks === owner.ticks
  if (owner.since < Date.now() - uptime() * 1000 - BOOT_TOLERANCE_MS) return false
  return yield* Effect.try({ try: () => process.kill(owner.pid, 0), catch: (error) => error }).pipe(
    Effect.as(true),
    Effect.catch((error) => Effect.succeed(Predicate.hasProperty(error, "code") && error.code === "EPERM")),
  )
})
