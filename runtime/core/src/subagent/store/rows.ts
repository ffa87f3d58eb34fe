export * as SubagentRows from "./rows.js"

import type { Agent } from "@opencode/schema/agent"
import { Effect, Schema } from "effect"
import type { SqlClient, Statement } from "effect/sql"
import type { Subagent } from "#api/subagent"
import type { Session } from "#host/session"
import { SubagentOwner } from "./owner.js"
import { SubagentStorage } from "./storage.js"

/** The result of a run that its parent may not have yet. It is empty until the run ends. */
const Undelivered = Schema.Struct({
  notice: Schema.optionalKey(
    Schema.Struct({ state: Schema.Literals(["completed", "error", "cancelled", "stalled"]), text: Schema.String }),
  ),
  /** The ID of its notice, under which it can be sent twice and arrive once. */
  id: Schema.optionalKey(Schema.String),
  /** Without an ID: the call that returns it. */
  toolCallID: Schema.optionalKey(Schema.String),
})
export type Undelivered = typeof Undelivered.Type

/** What we store about a child, beside opencode's own row. */
export const Ledger = Schema.Struct({
  /** It was last launched in the background. */
  background: Schema.optionalKey(Schema.Boolean),
  /** The last tool call that prompted it. */
  launch: Schema.optionalKey(Schema.Struct({ at: Schema.Finite, toolCallID: Schema.String })),
  /** The display name of its agent, which notices carry. */
  agentName: Schema.optionalKey(Schema.String),
  /** Present from the start of a run until its result is delivered. */
  owner: Schema.optionalKey(SubagentOwner.Info),
  /** By the time their runs started. */
  undelivered: Schema.optionalKey(Schema.Record(Schema.String, Undelivered)),
  /** Its latest runs, by the time they started. */
  runs: Schema.optionalKey(
    Schema.Record(
      Schema.String,
      Schema.Struct({
        toolCallID: Schema.optionalKey(Schema.String),
        /** A rejected ask ended it, which leaves no other trace in the store. */
        declinedAt: Schema.optionalKey(Schema.Finite),
        failedTools: Schema.optionalKey(Schema.Array(Schema.String)),
      }),
    ),
  ),
})
export type Ledger = typeof Ledger.Type
export const ledgerKey = (sessionID: string): string => `${sessionID}/ledger`

interface Columns {
  readonly id: Session.ID
  readonly parent_id: Session.ID | null
  readonly fork_session_id: string | null
  readonly agent: Agent.ID | null
  readonly title: string | null
  readonly cost: number
  readonly tokens_input: number
  readonly tokens_output: number
  readonly tokens_reasoning: number
  readonly tokens_cache_read: number
  readonly tokens_cache_write: number
  readonly time_created: number
  readonly time_updated: number
  /** Older releases have no such column. */
  readonly time_busy?: number | null
  readonly time_idle: number | null
  readonly time_suspended: number | null
  readonly idle_outcome: Subagent.Outcome | null
  readonly pending: number
  readonly failure: string | null
}

export interface Row extends Columns {
  readonly ledger: Ledger
}

export const runs = (row: Row) =>
  Object.entries(row.ledger.runs ?? {})
    .map(([startedAt, run]) => ({ ...run, startedAt: Number(startedAt) }))
    .toSorted((a, b) => a.startedAt - b.startedAt)

/** What the store says of the last run. `recorded` is absent when an opencode without this feature ran it. */
export function lastRun(row: Row) {
  const latest = runs(row).at(-1)
  const recorded = latest && latest.startedAt >= (row.time_busy ?? 0) ? latest : undefined
  const startedAt = Math.max(row.time_busy ?? 0, latest?.startedAt ?? 0)
  const unmarked = row.time_suspended !== null || startedAt > (row.time_idle ?? 0)
  if (unmarked && recorded?.declinedAt !== undefined)
    return { recorded, unfinished: false, outcome: "interrupted" as const, endedAt: recorded.declinedAt }
  if (unmarked) return { recorded, unfinished: true }
  return { recorded, unfinished: false, outcome: row.idle_outcome ?? undefined, endedAt: row.time_idle ?? undefined }
}

const decodeLedger = SubagentStorage.decoder(Ledger)

/** Reads sessions with their claim, inbox size and ledger in one query. `Session.Info` has none of the three. */
export function make(sql: SqlClient.SqlClient) {
  const select = (where: Statement.Fragment): Effect.Effect<Row[]> =>
    sql<Columns & { ledger: string | null }>`
      select s.*,
        (select count(*) from session_inbox where session_id = s.id) as pending,
        (select value from kv where key = ${SubagentStorage.PREFIX} || s.id || ${ledgerKey("")}) as ledger,
        case when s.idle_outcome = 'failed' then (
          select case when json_valid(data) then data ->> '$.error.message' end from session_message
          where session_id = s.id and type = 'idle' order by seq desc limit 1
        ) end as failure
      from session_v2 s where ${where} order by s.time_created, s.id`.pipe(
      Effect.orDie,
      Effect.flatMap(
        Effect.forEach((row) =>
          Effect.map(row.ledger ? decodeLedger(ledgerKey(row.id), row.ledger) : Effect.undefined, (ledger) => ({
            ...row,
            ledger: ledger ?? {},
          })),
        ),
      ),
    )

  return {
    get: (sessionID: string) => Effect.map(select(sql`s.id = ${sessionID}`), (rows) => rows.at(0)),
    some: (ids: readonly string[]) => select(sql`s.id in (select value from json_each(${JSON.stringify(ids)}))`),
    children: (sessionID: string) => select(sql`s.parent_id = ${sessionID}`),
    descendants: (sessionID: string) =>
      select(sql`s.id in (
        with recursive below(id) as (
          select id from session_v2 where parent_id = ${sessionID}
          union select child.id from session_v2 child join below on child.parent_id = below.id
        ) select id from below)`),
    /** Children whose ledger shows that a run or its result was under way. */
    owned: select(sql`s.id in (
      select replace(substr(key, ${SubagentStorage.PREFIX.length + 1}), ${ledgerKey("")}, '') from kv
      where key > ${SubagentStorage.PREFIX} and key < ${`${SubagentStorage.PREFIX}~`}
        and key like ${`%${ledgerKey("")}`} and (instr(value, '"owner"') or instr(value, '"undelivered":{"')))`),

    /** Those of these sessions whose last run may have a failed tool call. It decodes no message. */
    troubled: (ids: readonly string[]) =>
      sql<{ id: string }>`
        select each.value as id from json_each(${JSON.stringify(ids)}) each where exists (
          select 1 from session_message where session_id = each.value and type = 'assistant' and seq > coalesce((
            select seq from session_message where session_id = each.value and type = 'idle'
            order by seq desc limit 1 offset 1
          ), -1) and (instr(data, '"status":"error"') or instr(data, '"timeout":true') or instr(data, '"signal":"')
            or not json_valid(data)))`.pipe(
        Effect.map((rows) => new Set(rows.map((row) => row.id))),
        Effect.orDie,
      ),

    /** The idle markers of these sessions, oldest first, each with the time of the first message of its run. */
    endings: (ids: readonly string[]) =>
      sql<{ session_id: string; startedAt: number; endedAt: number; data: string }>`
        select m.session_id, m.time_created as endedAt, m.data, (
          select time_created from session_message
          where session_id = m.session_id and time_created >= s.time_created and seq > coalesce((
            select max(seq) from session_message where session_id = m.session_id and type = 'idle' and seq < m.seq
          ), -1) order by seq limit 1
        ) as startedAt
        from session_message m join session_v2 s on s.id = m.session_id
        where m.session_id in (select value from json_each(${JSON.stringify(ids)}))
          and m.type = 'idle' and m.time_created >= s.time_created
        order by m.seq`.pipe(Effect.orDie),
  }
}
