export * as SubagentForks from "./forks.js"

import { Effect } from "effect"
import { Database } from "#host/database"

/** Makes the function that tells whether a session has a copy which was made since its latest prompt. */
export const make = Effect.map(Database.Service, ({ db }) => (sessionID: string): Effect.Effect<boolean> => {
  const sql = db.$client
  return sql`
    select 1 from session_v2 where fork_session_id = ${sessionID} and time_created >= (
      select time_created from session_message where session_id = ${sessionID} and type = 'user' order by seq desc limit 1)
    limit 1`.pipe(
    Effect.map((rows) => rows.length > 0),
    Effect.orDie,
  )
})
