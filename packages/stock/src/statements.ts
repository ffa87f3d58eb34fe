import { Database } from "bun:sqlite"
import { Effect } from "effect"

// Running a subagent takes about fifty different statements, and Bun keeps twenty.
const CACHED = 128

export function keepPrepared<Node>(databaseNode: Node): Node {
  Database.MAX_QUERY_CACHE_SIZE = Math.max(Database.MAX_QUERY_CACHE_SIZE, CACHED)
  return databaseNode
}

interface Select {
  readonly from: (table: object) => Select
  readonly where: (condition: unknown) => Select
  readonly prepare: () => { readonly get: (values: object) => Effect.Effect<object | undefined, unknown> }
}

/** What the session store has of drizzle, its table, and its decoder of a row. */
interface Store<Info> {
  readonly db: { readonly select: () => Select }
  readonly sql: { readonly placeholder: (name: string) => unknown }
  readonly eq: (column: unknown, value: unknown) => unknown
  readonly table: { readonly id: unknown }
  readonly decode: (row: object) => Info
}

type Lookup<Info> = (id: string) => Effect.Effect<Info | undefined>

/** A subagent's run reads a session some forty times, and building that query costs several times more than running it. */
export function sessionLookup<Info>(
  _unprepared: Lookup<Info>,
  { db, sql, eq, table, decode }: Store<Info>,
): Lookup<Info> {
  const query = db
    .select()
    .from(table)
    .where(eq(table.id, sql.placeholder("id")))
    .prepare()
  return (id) =>
    Effect.suspend(() => query.get({ id })).pipe(
      Effect.orDie,
      Effect.map((row) => row && decode(row)),
    )
}
