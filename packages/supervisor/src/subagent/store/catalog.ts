export * as SubagentCatalog from "./catalog.js"

import { Effect } from "effect"
import type { SqlClient } from "effect/sql"

export interface Entry {
  readonly id: string
  readonly parent_id: string | null
  readonly title: string | null
  readonly directory: string
  readonly time_created: number
}

/** Finds the sessions of trees, for somebody who does not start from one of them. */
export function make(sql: SqlClient.SqlClient) {
  const entries = sql`select s.id, s.parent_id, s.title, s.directory, s.time_created from session_v2 s`
  const isParent = sql`exists (select 1 from session_v2 where parent_id = s.id)`

  return {
    /** The roots that have a child, of one project or of all. */
    roots: (projectID: string | undefined) =>
      sql<Entry>`
        ${entries} where s.parent_id is null and ${isParent}
          ${projectID === undefined ? sql`` : sql`and s.project_id = ${projectID}`}`.pipe(Effect.orDie),

    /** The children whose last run may be unfinished. The service's start releases the claims that it does not resume. */
    claimed: sql<{ id: string }>`
      select id from session_v2
      where parent_id is not null and (time_suspended is not null or time_busy > coalesce(time_idle, 0))`.pipe(
      Effect.map((rows) => rows.map((row) => row.id)),
      Effect.orDie,
    ),

    /** The children of these sessions that have a result waiting in their parent's inbox. */
    unread: (parentIDs: readonly string[]) =>
      sql<{ id: string }>`
        select json_extract(payload, '$.metadata.childID') as id from session_inbox
        where session_id in (select value from json_each(${JSON.stringify(parentIDs)})) and type = 'synthetic'
          and case when json_valid(payload) then json_extract(payload, '$.metadata.source') end = 'subagent'`.pipe(
        Effect.map((rows) => new Set(rows.map((row) => row.id))),
        Effect.orDie,
      ),

    /** The sessions of trees whose ID starts or ends with a text, newest first. The `ses_` can be left out. */
    matching: (text: string, limit: number) =>
      sql<Entry>`
        ${entries} where (instr(s.id, ${text}) = 1 or instr(s.id, ${`ses_${text}`}) = 1
          or substr(s.id, ${-text.length}) = ${text}) and (s.parent_id is not null or ${isParent})
        order by s.time_created desc limit ${limit}`.pipe(Effect.orDie),
  }
}
