export * as SubagentRows from "./rows.js"

import type { Agent } from "@opencode/schema/agent"
import { Effect, Option, Schema } from "effect"
import type { SqlClient, Statement } from "effect/sql"
import { Subagent } from "#api/subagent"
import type { Session } from "#host/session"
import { RunEnding } from "../run/ending.js"
import { SubagentText } from "../text.js"
import { SubagentOwner } from "./owner.js"
import { SubagentProcess } from "./process.js"
import { SubagentStorage } from "./storage.js"

/** The result of a run that its parent may not have yet. It is empty until the run ends. */
const Undelivered = Schema.Struct({
  notice: Schema.optionalKey(
    Schema.Struct({
      state: Schema.Literals(["completed", "error", "cancelled", "stalled", "alert"]),
      text: Schema.String,
      caption: Schema.optionalKey(Schema.String),
    }),
  ),
  /** The ID of its notice, under which it can be sent twice and arrive once. */
  id: Schema.optionalKey(Schema.String),
  /** Without an ID: the call that returns it. */
  toolCallID: Schema.optionalKey(Schema.String),
})
export type Undelivered = typeof Undelivered.Type

const RunRecord = Schema.Struct({
  toolCallID: Schema.optionalKey(Schema.String),
  ending: Schema.optionalKey(Subagent.Ending),
  endedAt: Schema.optionalKey(Schema.Finite),
  model: Schema.optionalKey(Schema.String),
  /** A rejected ask ended it, which leaves no other trace in opencode's own rows. */
  declinedAt: Schema.optionalKey(Schema.Finite),
  rejected: Schema.optionalKey(Subagent.Rejected),
  /** It was open when its server shut down in good order. It has no ending, so that the service can resume it. */
  shutdown: Schema.optionalKey(Schema.Boolean),
  failedTools: Schema.optionalKey(Schema.Array(Schema.String)),
})
export type RunRecord = typeof RunRecord.Type

/** What a task has used, across its runs and restarts. It is stored only under a limit, or after a rescue. */
const Used = Schema.Struct({
  /** The ID of the prompt that began the task. */
  prompt: Schema.String,
  /** In milliseconds. */
  duration: Schema.Finite,
  steps: Schema.Finite,
  cost: Schema.Finite,
  /** What its latest step cost. */
  stepCost: Schema.Finite,
  /** It has been told that a limit is near. */
  warned: Schema.Boolean,
  rescues: Schema.Finite,
  failedModels: Schema.Array(Schema.String),
})
export type Used = typeof Used.Type

const Shell = Schema.Struct({ command: Schema.String, process: SubagentProcess.Info, server: SubagentOwner.Info })
export type Shell = typeof Shell.Type

/** What we store about a child, beside opencode's own row. */
export const Ledger = Schema.Struct({
  /** It was last launched in the background, or left background work when its call returned. */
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
  runs: Schema.optionalKey(Schema.Record(Schema.String, RunRecord)),
  /** The key of the run that started last, which is not the greatest if the clock was set back. */
  last: Schema.optionalKey(Schema.Finite),
  used: Schema.optionalKey(Used),
  /** The shells whose end no server has seen, by their ID. */
  shells: Schema.optionalKey(Schema.Record(Schema.String, Shell)),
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
  readonly time_busy: number | null
  readonly time_idle: number | null
  readonly time_suspended: number | null
  readonly idle_outcome: Subagent.Outcome | null
  readonly pending: number
}

export interface Row extends Columns {
  /** `providerID/modelID`, if one was chosen for it. */
  readonly chosenModel?: string
  /** Why its last run failed, if opencode says that it did. */
  readonly failure?: RunEnding.Failure
  /** The totals of its descendants, if it has any. */
  readonly below?: { readonly sessions: number; readonly cost: number }
  readonly ledger: Ledger
}

export interface Outline extends Pick<Columns, "id" | "agent" | "time_created"> {
  /** 0 if its last run has ended. Otherwise its row tells. */
  readonly maybeUnfinished: number
}

export const runs = (row: Row) =>
  Object.entries(row.ledger.runs ?? {})
    .map(([startedAt, run]) => ({ ...run, startedAt: Number(startedAt) }))
    .toSorted((a, b) => a.startedAt - b.startedAt)

interface LastRun {
  /** Absent when an opencode without this feature ran it. */
  readonly recorded?: RunRecord & { readonly startedAt: number }
  readonly unfinished: boolean
  readonly ending?: Subagent.Ending
  readonly endedAt?: number
}

/** What the store says of the last run. */
export function lastRun(row: Row): LastRun {
  const busy = row.time_busy ?? 0
  const all = runs(row)
  const latest = all.find((run) => run.startedAt === row.ledger.last && run.startedAt >= busy) ?? all.at(-1)
  const recorded = latest && latest.startedAt >= busy ? latest : undefined
  // Our own record holds when the clock was set back, and when opencode could not store the end.
  if (recorded?.ending) return { recorded, unfinished: false, ending: recorded.ending, endedAt: recorded.endedAt }
  if (row.time_suspended === null && Math.max(busy, latest?.startedAt ?? 0) <= (row.time_idle ?? 0)) {
    const stored = row.idle_outcome ? RunEnding.ofOutcome(row.idle_outcome, row.failure) : undefined
    // At a shutdown, opencode interrupts a foreground child as if the user had.
    const ending = recorded?.shutdown && stored?.reason === "cancelled" ? RunEnding.SHUTDOWN : stored
    return { recorded, unfinished: false, ending, endedAt: row.time_idle ?? undefined }
  }
  if (recorded?.declinedAt === undefined) return { recorded, unfinished: true }
  return { recorded, unfinished: false, ending: RunEnding.REJECTED, endedAt: recorded.declinedAt }
}

/** When the session last went idle before this run began, or 0. */
export const idleBefore = (row: Row, runID: number): number =>
  row.time_idle !== null && row.time_idle <= runID ? row.time_idle : 0

/** Whether the run before this one never came to an end. */
export function cutOffBefore(row: Row, runID: number): boolean {
  const before = runs(row).findLast((run) => run.startedAt < runID)
  if (before?.ending || before?.declinedAt !== undefined) return false
  return (row.time_suspended ?? runID) < runID || (before?.startedAt ?? 0) > (row.time_idle ?? 0)
}

const json = <S extends Schema.Codec<unknown, unknown>>(schema: S) => {
  const decode = Schema.decodeUnknownOption(Schema.fromJsonString(schema))
  return (text: string | null): S["Type"] | undefined => (text ? Option.getOrUndefined(decode(text)) : undefined)
}
const decodeModel = json(Schema.Struct({ providerID: Schema.String, id: Schema.String }))
const decodeFailure = json(
  Schema.Struct({ type: Schema.String, message: Schema.String, status: Schema.optionalKey(Schema.Finite) }),
)

const decodeBelow = json(Schema.Struct({ sessions: Schema.Finite, cost: Schema.Finite }))

function modelName(text: string | null): string | undefined {
  const model = decodeModel(text)
  return model && SubagentText.modelName(model)
}

const decodeLedger = SubagentStorage.decoder(Ledger)

/** Reads sessions with their claim, inbox size and ledger in one query. `Session.Info` has none of the three. */
export function make(sql: SqlClient.SqlClient) {
  const select = (where: Statement.Fragment): Effect.Effect<Row[]> =>
    sql<Columns & Record<"ledger" | "failure" | "model" | "below", string | null>>`
      select s.*,
        (select count(*) from session_inbox where session_id = s.id) as pending,
        (select value from kv where key = ${SubagentStorage.PREFIX} || s.id || ${ledgerKey("")}) as ledger,
        case when s.idle_outcome = 'failed' then (
          select case when json_valid(data) then json_extract(data, '$.error') end from session_message
          where session_id = s.id and type = 'idle' order by seq desc limit 1
        ) end as failure,
        case when exists (select 1 from session_v2 where parent_id = s.id) then (
          with recursive under(id, cost) as (
            select id, cost from session_v2 where parent_id = s.id
            union select child.id, child.cost from session_v2 child join under on child.parent_id = under.id
          ) select json_object('sessions', count(*), 'cost', total(cost)) from under
        ) end as below
      from session_v2 s where ${where} order by s.time_created, s.id`.pipe(
      Effect.orDie,
      Effect.flatMap(
        Effect.forEach((row) =>
          Effect.map(row.ledger ? decodeLedger(ledgerKey(row.id), row.ledger) : Effect.undefined, (ledger) => ({
            ...row,
            ledger: ledger ?? {},
            chosenModel: modelName(row.model),
            failure: decodeFailure(row.failure),
            below: decodeBelow(row.below),
          })),
        ),
      ),
    )

  const isBelow = (sessionID: string) => sql`s.id in (
    with recursive below(id) as (
      select id from session_v2 where parent_id = ${sessionID}
      union select child.id from session_v2 child join below on child.parent_id = below.id
    ) select id from below)`

  return {
    get: (sessionID: string) => Effect.map(select(sql`s.id = ${sessionID}`), (rows) => rows.at(0)),
    some: (ids: readonly string[]) => select(sql`s.id in (select value from json_each(${JSON.stringify(ids)}))`),
    children: (sessionID: string) => select(sql`s.parent_id = ${sessionID}`),
    descendants: (sessionID: string) => select(isBelow(sessionID)),

    /** The descendants, oldest first, at a small part of the cost of their rows. */
    outline: (sessionID: string) =>
      sql<Outline>`
        with recursive below as (
          select id, agent, time_created, time_suspended, time_idle, time_busy from session_v2 where parent_id = ${sessionID}
          union select c.id, c.agent, c.time_created, c.time_suspended, c.time_idle, c.time_busy
          from session_v2 c join below on c.parent_id = below.id
        ) select id, agent, time_created, time_suspended is not null or coalesce(time_busy, 0) > coalesce(time_idle, 0) as maybeUnfinished
        from below order by time_created, id`.pipe(Effect.orDie),

    /** What the descendants of a root have cost. No cycle of parents can be reached from a root. */
    costBelow: (rootID: string) =>
      sql<{ cost: number }>`
        with recursive below(id, cost) as (
          select id, cost from session_v2 where parent_id = ${rootID}
          union all select child.id, child.cost from session_v2 child join below on child.parent_id = below.id
        ) select total(cost) as cost from below`.pipe(
        Effect.map(([row]) => row?.cost ?? 0),
        Effect.orDie,
      ),

    /** For each of these sessions, when one of its descendants last changed or ended a run. */
    activeBelow: (ids: readonly string[]) =>
      sql<{ id: string; time: number }>`
        with recursive below(top, id, time) as (
          select value, value, 0 from json_each(${JSON.stringify(ids)})
          union select top, c.id, max(c.time_updated, coalesce(c.time_idle, 0))
          from session_v2 c join below on c.parent_id = below.id
        ) select top as id, max(time) as time from below group by top`.pipe(Effect.orDie),

    /** Fails while the store cannot give any messages. */
    readable: Effect.orDie(sql`select 1 from session_message m join session_v2 s on s.id = m.session_id limit 1`),

    /** The model of a session's latest step. */
    lastModel: (sessionID: string) =>
      sql<{ model: string | null }>`
        select case when json_valid(data) then json_extract(data, '$.model') end as model from session_message
        where session_id = ${sessionID} and type = 'assistant' order by seq desc limit 1`.pipe(
        Effect.map(([row]) => modelName(row?.model ?? null)),
        Effect.orDie,
      ),

    /** The ID of the latest prompt that a session has taken up, or "". */
    lastPrompt: (sessionID: string) =>
      sql<{ id: string }>`
        select id from session_message where session_id = ${sessionID} and type = 'user' order by seq desc limit 1`.pipe(
        Effect.map(([row]) => row?.id ?? ""),
        Effect.orDie,
      ),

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
