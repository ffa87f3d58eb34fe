import type { Lab } from "#lab/lab"
import { sql } from "#lab/store"

/** The tables that hold a finished child, each with the column that names it. */
const TABLES = {
  session_v2: "id",
  session_message: "session_id",
  session_part: "session_id",
  event_sequence: "aggregate_id",
  kv: "key",
}

/** Runs one child, and copies all that the store has of it until there are `count`. To run them would take an hour. */
export async function finishedChildren(lab: Lab, count: number) {
  const root = await lab.root()
  const child = await root.spawn()
  await child.finish()
  await child.result
  await root.idle()
  for (const [table, owner] of Object.entries(TABLES)) {
    const columns = sql(lab, `select name from pragma_table_info('${table}')`).map(({ name }) => `"${name}"`)
    const copied = (column: string) =>
      `iif(typeof(${column}) = 'text', replace(replace(${column}, '${child.id}', '${child.id}' || n), 'msg_', 'msg_' || n), ${column})`
    sql(
      lab,
      `with recursive copies(n) as (select 2 union all select n + 1 from copies where n < ${count})
      insert into ${table} (${columns}) select ${columns.map(copied)} from copies, ${table} where instr(${owner}, '${child.id}')`,
    )
  }
  return root
}
