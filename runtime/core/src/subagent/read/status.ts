export * as SubagentStatus from "./status.js"

import { Cause, Context, Effect, Layer } from "effect"
import type { Subagent } from "#api/subagent"
import { Session } from "#host/session"
import { SessionLineage } from "../../session/lineage.js"
import { SubagentActivity } from "../activity.js"
import { SubagentHistory } from "./history.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentLive } from "../live.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"

const identity = (row: SubagentRows.Row, rootSessionID: string) => ({
  sessionID: row.id,
  parentID: row.parent_id ?? "",
  rootSessionID,
  ...(row.agent && { agent: row.agent }),
  ...(row.title && { description: SubagentText.excerpt(row.title, 200) }),
})

const toolNames = (names: readonly string[]) =>
  [...new Set(names)].slice(0, 20).map((name) => SubagentText.excerpt(name, 80))

/** The one definition of a status record. `live` is what this process sees of the session, if anything. */
export function record(
  row: SubagentRows.Row,
  live: SubagentLive.View | undefined,
  context: { rootSessionID: string; now: number },
): Subagent.Status {
  const stored = SubagentRows.lastRun(row)
  const executing = live?.executing === true
  const claimed = !executing && (live?.ending ? !live.ending.outcome : stored.unfinished)
  const outcome = executing || claimed ? undefined : (live?.ending?.outcome ?? stored.outcome)
  const error = outcome === "failed" ? (live?.ending?.error ?? row.failure) : undefined
  const failedTools = live?.failedTools ?? (executing ? undefined : stored.recorded?.failedTools)
  const lastActivity = live?.lastActivity ?? stored.endedAt ?? Math.max(row.time_updated, row.time_busy ?? 0)
  const since = (time: number) => Math.max(0, context.now - time)
  return {
    ...identity(row, context.rootSessionID),
    state: claimed && !live?.ask ? "claimed" : (live?.state ?? "idle"),
    ...(outcome && { outcome }),
    lastActivity: new Date(lastActivity).toISOString(),
    ...((executing || claimed) && { quietMs: since(lastActivity) }),
    pendingInbox: row.pending,
    ...(live?.tool && { tool: { name: SubagentText.excerpt(live.tool.name, 80), runningMs: since(live.tool.ranAt) } }),
    ...(live?.retry && {
      retry: {
        attempt: live.retry.attempt,
        error: SubagentText.excerpt(live.retry.error, 500),
        inMs: Math.max(0, live.retry.at - context.now),
      },
    }),
    ...(live?.ask && { needsInput: { kind: live.ask.kind, requestID: live.ask.requestID, summary: live.ask.summary } }),
    ...(error && { error: SubagentText.excerpt(error, 1000) }),
    ...(failedTools?.length && { failedTools: toolNames(failedTools) }),
    ...(row.fork_session_id && { forkedFrom: row.fork_session_id }),
    tokens: {
      input: row.tokens_input,
      output: row.tokens_output,
      reasoning: row.tokens_reasoning,
      cache: { read: row.tokens_cache_read, write: row.tokens_cache_write },
    },
    cost: row.cost,
  }
}

export interface Interface {
  /** The records as they are now, in the same order. A session that cannot be read is `unknown`. */
  readonly of: (rows: readonly SubagentRows.Row[]) => Effect.Effect<Subagent.Status[]>
  /** The summary and the records of the tree that a session belongs to. */
  readonly snapshot: (sessionID: string) => Effect.Effect<Subagent.Snapshot | undefined>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentStatus") {}

export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const sessions = yield* Session.Service
    const lineage = yield* SessionLineage.Service
    const activity = yield* SubagentActivity.Service
    const ledger = yield* SubagentLedger.Service

    const current = (row: SubagentRows.Row, rootSessionID: string) => {
      const entry = activity.get(row.id)
      return record(row, entry && SubagentLive.view(entry), { rootSessionID, now: Date.now() })
    }

    // The row was read a moment ago. A run of this process may have begun or ended since, and neither is a crash.
    const confirmClaim = Effect.fnUntraced(function* (status: Subagent.Status, stale: SubagentRows.Row) {
      const row = (yield* ledger.get(stale.id)) ?? stale
      const confirmed = current(row, status.rootSessionID)
      if (confirmed.state !== "claimed" || activity.get(row.id)?.ending) return confirmed
      return (yield* sessions.active).has(row.id) ? { ...confirmed, state: "running" as const } : confirmed
    })

    // Only for a run that the ledger did not see.
    const withFailedTools = Effect.fnUntraced(function* (status: Subagent.Status, row: SubagentRows.Row) {
      const calls = (yield* SubagentHistory.lastRun(sessions, row)).flatMap(SubagentHistory.toolCalls)
      const failed = calls.filter(({ name, state }) =>
        state.status === "completed"
          ? SubagentHistory.killed(name, state.metadata)
          : state.status === "error" && state.error.type !== "aborted",
      )
      return failed.length > 0 ? { ...status, failedTools: toolNames(failed.map((call) => call.name)) } : status
    })

    const one = Effect.fnUntraced(function* (row: SubagentRows.Row, troubled: boolean) {
      const rootSessionID = (yield* lineage.get(row.parent_id ?? row.id))?.rootSessionID ?? row.parent_id ?? row.id
      return yield* Effect.suspend(() => {
        const status = current(row, rootSessionID)
        if (status.state === "claimed") return confirmClaim(status, row)
        if (status.outcome && troubled) return withFailedTools(status, row)
        return Effect.succeed(status)
      }).pipe(
        Effect.catchCause((cause) =>
          Effect.succeed<Subagent.Status>({
            ...identity(row, rootSessionID),
            state: "unknown",
            error: SubagentText.excerpt(`Could not be read: ${String(Cause.squash(cause))}`, 500),
            lastActivity: new Date(0).toISOString(),
            pendingInbox: row.pending,
            tokens: { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } },
            cost: 0,
          }),
        ),
      )
    })

    const of: Interface["of"] = Effect.fnUntraced(function* (rows) {
      const unrecorded = rows.filter((row) => !SubagentRows.lastRun(row).recorded).map((row) => row.id)
      const troubled = unrecorded.length > 0 ? yield* ledger.troubled(unrecorded) : undefined
      return yield* Effect.forEach(rows, (row) => one(row, troubled?.has(row.id) === true))
    })

    const snapshot = Effect.fn("SubagentStatus.snapshot")(function* (sessionID: string) {
      const node = yield* lineage.get(sessionID)
      if (!node || node.deleted) return undefined
      const records = yield* of(yield* ledger.descendants(node.rootSessionID))
      return { tree: SubagentLive.tree(node.rootSessionID, activity.get(node.rootSessionID)), sessions: records }
    })

    return Service.of({ of, snapshot })
  }),
)
