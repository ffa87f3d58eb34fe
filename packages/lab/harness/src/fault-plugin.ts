// A plugin that runs inside the lab's server, for the faults that cannot be caused from outside it.
import { Database, type Statement } from "bun:sqlite"
import { appendFileSync } from "node:fs"
import type { Json } from "./wire"

/** The method's input is merged into the settings. */
export interface Settings {
  /** How far the wall clock is from the true time, in ms. */
  clockMs?: number
  /** How long a write waits for another process's lock. opencode's own is five seconds. */
  lockWaitMs?: number
  /** Reads outside a transaction fail for `ms`: from now on, or from the moment when a session's run has ended. */
  unreadable?: { ms: number; afterRunOf?: string }
}

function shiftClock(settings: Settings) {
  const trueNow = Date.now
  Date.now = () => trueNow() + (settings.clockMs ?? 0)
  globalThis.Date = new Proxy(Date, {
    construct: (target, args, derived) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], derived),
  })
}

function watchStore(settings: Settings) {
  const reads = { failUntil: 0 }
  const query = Database.prototype.query

  const before = (database: Database, sql: string, values: unknown[]) => {
    if (settings.lockWaitMs !== undefined) database.run(`pragma busy_timeout = ${settings.lockWaitMs}`)
    settings.lockWaitMs = undefined
    const { ms, afterRunOf } = settings.unreadable ?? {}
    const runEnds =
      sql.startsWith('insert into "session_message"') && values.includes("idle") && values.includes(afterRunOf)
    if (ms !== undefined && (!afterRunOf || runEnds)) {
      reads.failUntil = performance.now() + ms
      settings.unreadable = undefined
    }
    if (performance.now() < reads.failUntil && !database.inTransaction && /^\s*(select|with)\b/i.test(sql))
      throw Object.assign(new Error("disk I/O error"), { name: "SQLiteError", code: "SQLITE_IOERR_READ", errno: 266 })
  }

  Database.prototype.query = function (this: Database, sql: string) {
    const statement: Statement = noted(() => query.call(this, sql))
    const run =
      (method: "all" | "values") =>
      (...values: Json[]) =>
        noted(() => {
          before(this, sql, values)
          return statement[method](...values)
        })
    // These are all that opencode's driver calls.
    return {
      all: run("all"),
      values: run("values"),
      safeIntegers: (on: boolean) => (statement as Json).safeIntegers(on),
    }
  } as Json
}

/** Writes each failure of the store down, so that the lab knows when a fault has been met. */
function noted<T>(act: () => T) {
  try {
    return act()
  } catch (error) {
    appendFileSync(`${process.env.HOME}/store-failures`, `${String(error).split("\n")[0]}\n`)
    throw error
  }
}

function install() {
  const settings: Settings = {}
  shiftClock(settings)
  watchStore(settings)
  return settings
}

const anything = { "~standard": { version: 1, vendor: "lab", validate: (value: unknown) => ({ value }) } }

export default {
  id: "lab.faults",
  async setup(ctx: Json) {
    // Each project loads the plugin again, and the process has one clock and one store.
    const settings: Settings = ((globalThis as Json).labFaults ??= install())
    const definition = { id: "faults", methods: { set: { input: anything, output: anything } }, events: {} }
    await ctx.rpc.register(definition, { set: async (input: Settings) => Object.assign(settings, input) && true })
  },
}
