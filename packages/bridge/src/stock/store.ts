import { homedir } from "node:os"
import { join, resolve } from "node:path"
import { Effect } from "effect"

interface Host {
  /** The ID of the last migration that this release knows. An ID starts with its date. */
  readonly newest: string
}

interface Database {
  readonly all: (sql: string) => Effect.Effect<readonly { id: string }[], unknown>
}

type Migrate = (db: Database, migrations: unknown) => Effect.Effect<unknown, unknown>
type Connect = (input?: { server?: string; mismatch?: string }) => Effect.Effect<unknown, unknown>

/** Stock ignores migrations that it does not know, and goes on to write in a layout that is no longer the store's. */
export function refuseNewer(migrate: Migrate, host: Host): Migrate {
  return Effect.fnUntraced(function* (db, migrations) {
    const tables = yield* db.all("SELECT name AS id FROM sqlite_master WHERE type = 'table' AND name = 'migration'")
    const reason = refusal(tables.length > 0 ? yield* db.all("SELECT id FROM migration") : [], host)
    if (!reason) return yield* migrate(db, migrations)
    // A service that merely failed would stay registered, and stock's commands would fail with it.
    process.stderr.write(`${reason}\n`)
    process.exit(1)
  })
}

/** A client does not show why its server stopped, and the TUI would first have stopped the newer opencode's service. */
export function explainNewer(connect: Connect, host: Host): Connect {
  const check = Effect.gen(function* () {
    const reason = refusal(yield* Effect.promise(() => readMigrations().catch(() => [])), host)
    if (reason) return yield* Effect.fail(new Error(reason))
  })
  return Effect.fnUntraced(function* (input) {
    if (input?.mismatch === "replace" && !input.server) yield* check
    return yield* connect(input).pipe(Effect.tapError(() => (input?.server ? Effect.void : check)))
  })
}

// Only later IDs count: an old store can hold earlier ones that upstream has since dropped. A newer release that
// changed what it stores without a migration goes unnoticed.
function refusal(applied: readonly { id: string }[], host: Host) {
  const newer = applied.map((row) => row.id).filter((id) => id > host.newest)
  if (newer.length === 0 || process.env.OPENCODE_SUPERVISE_ALLOW_NEWER_STORE === "1") return
  return (
    `The session store was upgraded by a newer opencode (migration ${newer.toSorted().at(-1)}), so this build will not ` +
    "use it. Nothing in it was changed. Update opencode-supervise, or give it a store of its own: " +
    "set OPENCODE_DB=supervise.db and pass --standalone."
  )
}

async function readMigrations() {
  const { Database } = await import("bun:sqlite")
  const data = join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode")
  using db = new Database(resolve(data, process.env.OPENCODE_DB ?? "opencode.db"), { readonly: true })
  return db.query<{ id: string }, []>("SELECT id FROM migration").all()
}
