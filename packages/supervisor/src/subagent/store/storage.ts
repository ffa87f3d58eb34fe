export * as SubagentStorage from "./storage.js"

import { Effect, Option, Predicate, Schema } from "effect"
import type { SqlClient } from "effect/sql"

// The stored format. It adds no table, column or migration, so stock opencode can open the same store. All is in this
// plugin's part of the `kv` table, and each value is JSON with `"version": 1`.
//
// <sessionID>/ledger
//   How a child was last launched, and the process that runs it. For each of its last 100 runs: the tool call, the
//   model, the failed tools and the ending. Under `undelivered`, each result that its parent does not have yet.
//   Under `shells`, the processes of its running commands, by which a later server can end them.
// <sessionID>/draft/<messageID>/<n>
//   A checkpoint, `pieces: [{ part, offset, text }]`: what each part of a step gained since the checkpoint before. When
//   the step ends, the parts that opencode did not store replace them. The last 100 cut steps are kept.
//   A large checkpoint has its pieces in `packed`: see checkpoint.ts.
// <sessionID>/shell/<messageID>/<callID>/output
//   The `file` that a running shell prints to. Once the shell is `killed`, the last 24,000 bytes of its output.
// <sessionID>/fork/<random>
//   A fork of this session that a `server` is making, until the copy has its prompt.
//
// A session's keys go when it is deleted, or at our next start if stock opencode deleted it.

export const PLUGIN_ID = "opencode.tool.supervise"
const VERSION = 1

/** The plugin's own key space. Under it, each key starts with the ID of its session and a slash. */
export const PREFIX = `plugin:${[...PLUGIN_ID].map((letter) => letter.charCodeAt(0).toString(16).padStart(4, "0")).join("")}:`

// The smallest text above every key that starts with `prefix`, which ends in an ASCII character.
const above = (prefix: string) => prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) + 1)

/** Decodes a stored value. One that is corrupt or of another version is skipped with a warning. */
export const decoder = <Fields extends Schema.Struct.Fields>(
  schema: Schema.Struct<Fields> & { readonly DecodingServices: never },
) => {
  const parse = Option.liftThrowable((text: string): unknown => JSON.parse(text))
  const current = (json: unknown) => Predicate.hasProperty(json, "version") && json.version === VERSION
  const decode = Schema.decodeUnknownOption(schema)
  return (key: string, value: string): Effect.Effect<Schema.Struct.Type<Fields> | undefined> => {
    const decoded = parse(value).pipe(Option.filter(current), Option.flatMap(decode))
    if (Option.isSome(decoded)) return Effect.succeed(decoded.value)
    return Effect.as(Effect.logWarning("skipping unreadable subagent data", { key }), undefined)
  }
}

/** Plain SQL on the key-value table, because `KV` has no atomic merge and no range delete. */
export const make = (sql: SqlClient.SqlClient) => ({
  /** Merges `value` into the stored object, at any depth, unless its session is gone. A null removes a field. */
  merge: (sessionID: string, key: string, value: object) =>
    Effect.suspend(() => {
      const patch = JSON.stringify({ ...value, version: VERSION })
      const now = Date.now()
      return sql`
        insert into kv (key, value, time_created, time_updated)
        select ${PREFIX + key}, json_patch('{}', ${patch}), ${now}, ${now} from session_v2 where id = ${sessionID}
        on conflict (key) do update set time_updated = ${now}, value = json_patch(
          case when not json_valid(value) then '{}' when json_extract(value, '$.version') = ${VERSION} then value else '{}' end,
          ${patch})`
    }).pipe(Effect.orDie, Effect.asVoid),

  put: (key: string, value: object) =>
    Effect.suspend(() => {
      const now = Date.now()
      return sql`
        insert or replace into kv (key, value, time_created, time_updated)
        values (${PREFIX + key}, ${JSON.stringify({ version: VERSION, ...value })}, ${now}, ${now})`
    }).pipe(Effect.orDie, Effect.asVoid),

  /** In the order of their keys. */
  scan: (prefix: string) =>
    sql<{ key: string; value: string }>`
      select substr(key, ${PREFIX.length + 1}) as key, value from kv
      where kv.key >= ${PREFIX + prefix} and kv.key < ${above(PREFIX + prefix)} order by kv.key`.pipe(Effect.orDie),

  keys: (prefix: string) =>
    sql<{ key: string }>`
      select substr(key, ${PREFIX.length + 1}) as key from kv
      where kv.key >= ${PREFIX + prefix} and kv.key < ${above(PREFIX + prefix)} order by kv.key`.pipe(
      Effect.map((rows) => rows.map((row) => row.key)),
      Effect.orDie,
    ),

  /** Removes the keys that start with `prefix`, or only those of them that sort below `before`. */
  clear: (prefix: string, before = above(prefix)) =>
    sql`delete from kv where key >= ${PREFIX + prefix} and key < ${PREFIX + before}`.pipe(Effect.orDie, Effect.asVoid),

  /** Removes what belongs to sessions that were deleted by an opencode without this feature. */
  sweep: sql`
    delete from kv where key >= ${PREFIX} and key < ${above(PREFIX)} and not exists (
      select 1 from session_v2
      where id = substr(key, ${PREFIX.length + 1}, instr(substr(key, ${PREFIX.length + 1}), '/') - 1))`.pipe(
    Effect.orDie,
    Effect.asVoid,
  ),
})
