import { Effect } from "effect"

interface Database {
  readonly all: (sql: string) => Effect.Effect<readonly { id: string }[], unknown>
}

type Migrate = (db: Database, migrations: readonly { id: string }[]) => Effect.Effect<unknown, unknown>

/** Stock ignores migrations that it does not know, and would go on to write in a layout that is no longer the store's. */
export function refuseNewer(migrate: Migrate): Migrate {
  return Effect.fnUntraced(function* (db, migrations) {
    const tables = yield* db.all("SELECT name AS id FROM sqlite_master WHERE type = 'table' AND name = 'migration'")
    const applied = tables.length > 0 ? yield* db.all("SELECT id FROM migration ORDER BY id") : []
    // An ID starts with its date. An old store can hold earlier ones that upstream has since dropped.
    const newer = applied.filter((row) => migrations.every((known) => row.id > known.id)).map((row) => row.id)
    if (newer.length === 0 || process.env.OPENCODE_SUPERVISE_ALLOW_NEWER_STORE === "1")
      return yield* migrate(db, migrations)
    return yield* Effect.fail(
      new Error(
        `The session store was upgraded by a newer opencode (migration ${newer.join(", ")}), so this build has not ` +
          "changed it. Update opencode-supervise, or give it a store of its own with OPENCODE_DB=supervise.db.",
      ),
    )
  })
}
