export * as SubagentStatus from "./status.js"

import { Cause, Context, Effect, Layer } from "effect"
import type { Subagent } from "#api/subagent"
import { makeGlobalNode } from "#host/app-node"
import { Session } from "#host/session"
import { SessionLineage } from "../../session/lineage.js"
import { RunEnding } from "../run/ending.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentOrphans } from "../store/orphans.js"
import { SubagentOwner } from "../store/owner.js"
import { SubagentAlertDetail } from "./alerts.js"
import { SubagentHistory } from "./history.js"
import { SubagentLedger } from "../store/ledger.js"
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

/** What this process sees of a session at one moment. */
export interface Live {
  readonly info: RunState.Info
  readonly state?: Subagent.State
  readonly queued?: number
  readonly now: RunState.Now
}

export const live = (registry: RunRegistry.Interface, info: RunState.Info): Live => ({
  info,
  state: RunTree.state(registry, info),
  queued: registry.place(info.id),
  now: registry.now(),
})

/** The fields that only a live session has. */
function activity({ info, now }: Live): Partial<Subagent.Status> {
  const tool = RunState.runningTool(info.run)
  const retry = info.run?.retry
  const [ask] = info.asks
  const span = (from: number, to: number) => Math.max(0, Math.round(to - from))
  return {
    ...(info.executing > 0 && { quietMs: span(info.heard?.awake ?? now.awake, now.awake) }),
    ...SubagentAlertDetail.fields(info, now),
    ...(tool && { tool: { name: SubagentText.excerpt(tool.name, 80), runningMs: span(tool.ranAt, now.awake) } }),
    ...(retry && {
      retry: {
        attempt: retry.attempt,
        error: SubagentText.excerpt(retry.error.message, 500),
        inMs: span(now.awake, retry.dueAt),
      },
    }),
    ...(ask && { needsInput: { kind: ask.kind, requestID: ask.requestID, summary: ask.summary } }),
  }
}

/** The one definition of a status record. `live` is absent for a session that has no work in this process. */
export function record(
  row: SubagentRows.Row,
  live: Live | undefined,
  context: { rootSessionID: string; now: number },
): Subagent.Status {
  const stored = SubagentRows.lastRun(row)
  const { run, last, heard, executing = 0 } = live?.info ?? {}
  const claimed = executing === 0 && (last ? last.ending.reason === "crash" : stored.unfinished)
  // A run that took the place of another says so, since that one's own ending is never seen.
  const replaced = last?.ending.reason === "replaced" ? last.ending : undefined
  const ending = executing > 0 ? replaced : (last?.ending ?? stored.ending)
  const outcome = executing === 0 && ending ? RunEnding.outcome(ending) : undefined
  const error = outcome === "failed" ? (last?.error ?? row.failure) : undefined
  const failedTools = executing > 0 ? run?.failedTools : (last?.run ?? stored.recorded)?.failedTools
  const rejected = ending?.cause === "rejected" ? (last?.run ?? stored.recorded)?.rejected : undefined
  const lastActivity = heard?.wall ?? stored.endedAt ?? Math.max(row.time_updated, row.time_busy ?? 0)
  const model = run?.model ?? row.chosenModel ?? (last?.run ?? stored.recorded)?.model
  return {
    ...identity(row, context.rootSessionID),
    ...(model && { model }),
    state: claimed && live?.state !== "needs_input" ? "claimed" : (live?.state ?? "idle"),
    ...(outcome && { outcome }),
    ...(ending && { ending }),
    lastActivity: new Date(lastActivity).toISOString(),
    ...(claimed && { quietMs: Math.max(0, context.now - lastActivity) }),
    pendingInbox: row.pending,
    ...(live?.state === "waiting" && live.queued && { queued: live.queued }),
    ...(live && activity(live)),
    ...(error?.message && { error: SubagentText.excerpt(error.message, 1000), errorType: error.type }),
    ...(failedTools?.length && { failedTools: toolNames(failedTools) }),
    ...(rejected && { rejected }),
    ...(row.fork_session_id && { forkedFrom: row.fork_session_id }),
    tokens: {
      input: row.tokens_input,
      output: row.tokens_output,
      reasoning: row.tokens_reasoning,
      cache: { read: row.tokens_cache_read, write: row.tokens_cache_write },
    },
    cost: row.cost,
    ...(row.below && { subtree: { sessions: row.below.sessions + 1, cost: row.below.cost + row.cost } }),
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
    const registry = yield* RunRegistry.Service
    const ledger = yield* SubagentLedger.Service

    const current = (row: SubagentRows.Row, rootSessionID: string) => {
      const info = registry.get(row.id)
      return record(row, info && live(registry, info), { rootSessionID, now: registry.now().wall })
    }

    // The row was read a moment ago. A run of this process may have begun or ended since, and neither is a crash.
    const confirmClaim = Effect.fnUntraced(function* (status: Subagent.Status, stale: SubagentRows.Row) {
      const row = (yield* ledger.get(stale.id)) ?? stale
      const confirmed = current(row, status.rootSessionID)
      if (confirmed.state !== "claimed" || confirmed.ending) return confirmed
      if ((yield* sessions.active).has(row.id)) return { ...confirmed, state: "running" as const }
      const { owner } = row.ledger
      const { recorded } = SubagentRows.lastRun(row)
      if (recorded?.shutdown) return { ...confirmed, ending: RunEnding.SHUTDOWN }
      const dead = owner && recorded && !(yield* SubagentOwner.elsewhere(owner))
      return dead ? { ...confirmed, ending: { reason: "crash" as const } } : confirmed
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

    // A session that runs on the default model has none of its own, and we have no record of a run that was cut off.
    const withModel = (status: Subagent.Status) =>
      Effect.map(ledger.lastModel(status.sessionID), (model) => (model ? { ...status, model } : status))

    const withOrphans = Effect.fnUntraced(function* (status: Subagent.Status, row: SubagentRows.Row) {
      yield* SubagentOrphans.forgetEnded(ledger, [row])
      const orphans = yield* SubagentOrphans.find([row], "alive")
      const orphanedShells = orphans.slice(0, 20).map(({ command, process }) => ({ command, pid: process.pid }))
      return orphans.length > 0 ? { ...status, orphanedShells } : status
    })

    const one = Effect.fnUntraced(function* (row: SubagentRows.Row, troubled: boolean) {
      const rootSessionID = (yield* lineage.get(row.parent_id ?? row.id))?.rootSessionID ?? row.parent_id ?? row.id
      const status = yield* Effect.suspend(() => {
        const status = current(row, rootSessionID)
        if (status.state === "claimed") return confirmClaim(status, row)
        if (status.outcome && troubled) return withFailedTools(status, row)
        return Effect.succeed(status)
      }).pipe(
        Effect.flatMap((status) => (status.model ? Effect.succeed(status) : withModel(status))),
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
      return row.ledger.shells ? yield* withOrphans(status, row) : status
    })

    const of: Interface["of"] = Effect.fnUntraced(function* (rows) {
      const unrecorded = rows.filter((row) => !SubagentRows.lastRun(row).recorded).map((row) => row.id)
      const troubled = unrecorded.length > 0 ? yield* ledger.troubled(unrecorded) : undefined
      const unread = yield* ledger.unread([...new Set(rows.flatMap((row) => row.parent_id ?? []))])
      const records = yield* Effect.forEach(rows, (row) => one(row, troubled?.has(row.id) === true))
      return records.map((status) => (unread.has(status.sessionID) ? { ...status, unread: true } : status))
    })

    const held = (sessionID: string) => registry.get(sessionID)?.run?.lingering === true

    /** Adds to each alert what has come of it. A notice wakes the parent before it counts as told. */
    const withAnswers = (status: Subagent.Status): Subagent.Status => {
      const { run } = registry.get(status.sessionID) ?? {}
      if (!status.alerts || !run?.told.length) return status
      const told = new Set(run.alerts.filter(({ episode }) => run.told.includes(episode)).map(({ kind }) => kind))
      const { parentID } = status
      const rests = !RunState.executes(registry.get(parentID)) || registry.queued(parentID) || held(parentID)
      const givenUp = rests && run.rescue?.armed === false
      const alerts = status.alerts.map((alert) =>
        told.has(alert.kind)
          ? { ...alert, told: true, ...(alert.kind === "stalled" && givenUp && { givenUp }) }
          : alert,
      )
      return { ...status, alerts }
    }

    const snapshot = Effect.fn("SubagentStatus.snapshot")(function* (sessionID: string) {
      const node = yield* lineage.get(sessionID)
      if (!node || node.deleted) return undefined
      const records = (yield* of(yield* ledger.descendants(node.rootSessionID))).map(withAnswers)
      const cost = records.reduce((sum, each) => sum + each.cost, 0)
      const tree = { ...RunTree.summary(registry, node.rootSessionID), cost }
      return { tree, sessions: records, ...(held(sessionID) && { held: true }) }
    })

    return Service.of({ of, snapshot })
  }),
)

export const node = makeGlobalNode({
  service: Service,
  layer,
  deps: [Session.node, RunRegistry.node, SessionLineage.node, SubagentLedger.node],
})
