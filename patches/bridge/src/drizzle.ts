import * as Drizzle from "#host/drizzle"
import * as SessionSql from "#host/session-sql"

export function lend(host: { readonly eq: typeof Drizzle.eq; readonly SessionTable: typeof SessionSql.SessionTable }) {
  Drizzle.lend(host.eq)
  SessionSql.lend(host.SessionTable)
}
