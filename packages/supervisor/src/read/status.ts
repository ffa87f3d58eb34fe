export * as SubagentStatus from "./status.js"

import { Cause, Effect } from "effect"
import { isTrouble } from "#api/advice"
import type { Subagent } from "#api/subagent"
import type { Session } from "@opencode/schema/session"
import { Changes } from "../changes/changes.js"
import { Host } from "../host/host.js"
import { SubagentFamily } from "../store/family.js"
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

const REMEMBERED = 10_000

const identity = (row: SubagentRows.Row, rootSessionID: string) => ({
  sessionID: row.id,
  parentID: row.parentID ?? "",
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
  const question = info.run?.question
  const saying = info.run && info.said?.trimEnd().split("\n").at(-1)?.trim().toWellFormed()
  const span = (from: number, to: number) => Math.max(0, Math.round(to - from))
  return {
    ...(RunState.executes(info) && { quietMs: span(info.heard?.awake ?? now.awake, now.awake) }),
    ...SubagentAlertDetail.fields(info, now),
    ...(tool && { tool: { name: SubagentText.excerpt(tool.name, 80), runningMs: span(tool.ranAt, now.awake) } }),
    ...(retry && {
      retry: {
        attempt: retry.attempt,
        error: SubagentText.excerpt(retry.error.message, 500),
        inMs: span(now.awake, retry.dueAt),
      },
    }),
    ...(question && {
      question: { text: question.text, since: new Date(question.since).toISOString() },
    }),
    ...(saying && { saying: SubagentText.tail(saying, 200) }),
    ...(ask && { needsInput: { kind: ask.kind, requestID: ask.requestID, summary: ask.summary } }),
  }
}

/** What a record has beside the session's own row. */
interface Context {
  readonly rootSessionID: string
  readonly now: number
  /** How many items wait in its inbox. */
  readonly pending?: number
  /** The totals of its descendants, if it has any. */
  readonly below?: { readonly sessions: number; readonly cost: number }
  /** Its copies, oldest first. */
  readonly forks?: readonly SubagentRows.Row[]
  /** Why its last run failed, if opencode says that it did. */
  readonly failure?: RunEnding.Failure
}

/** The one definition of a status record. `live` is absent for a session that has no work in this process. */
export function record(row: SubagentRows.Row, live: Live | undefined, context: Context): Subagent.Status {
  const { below, forks, failure } = context
  const stored = SubagentRows.lastRun(row, failure)
  const { run, last, heard } = live?.info ?? {}
  const executing = RunState.executes(live?.info)
  const claimed = !executing && (last ? last.ending.reason === "crash" : stored.unfinished)
  // A run that took the place of another says so, since that one's own ending is never seen.
  const replaced = last?.ending.reason === "replaced" ? last.ending : undefined
  const ending = executing ? replaced : (last?.ending ?? stored.ending)
  const outcome = !executing && ending ? RunEnding.outcome(ending) : undefined
  const error = outcome === "failed" ? (last?.error ?? failure) : undefined
  const failedTools = executing ? run?.failedTools : (last?.run ?? stored.recorded)?.failedTools
  const rejected = ending?.cause === "rejected" ? (last?.run ?? stored.recorded)?.rejected : undefined
  const { check, resumesAt } = (executing ? run : (last?.run ?? stored.recorded)) ?? {}
  const reset = claimed ? row.ledger.usageLimit?.until : (executing || outcome === "failed") && resumesAt
  const lastActivity = heard?.wall ?? stored.endedAt ?? Math.max(row.updated, row.busy)
  const { recorded } = stored
  // A record with no ending is that of a run which has only just ended.
  const open = recorded && (recorded.unresolved ?? !recorded.ending)
  // A copy that was made while it ran may be on another errand, so it counts only once it has succeeded.
  const tookOver = (fork: SubagentRows.Row) =>
    fork.created >= ((fork.outcome === "succeeded" ? recorded?.startedAt : stored.endedAt) ?? Infinity)
  const unresolved = outcome && ending && open && isTrouble(ending) && !forks?.some(tookOver)
  const began = run?.id ?? (claimed ? recorded?.startedAt : undefined) ?? Infinity
  const takenOver = forks?.some((fork) => fork.created >= began && (fork.outcome ?? "succeeded") === "succeeded")
  const model = run?.model ?? row.chosenModel ?? (last?.run ?? stored.recorded)?.model
  return {
    ...identity(row, context.rootSessionID),
    ...(model && { model }),
    state: claimed && live?.state !== "needs_input" ? "claimed" : (live?.state ?? "idle"),
    ...(outcome && { outcome }),
    ...(ending && { ending }),
    lastActivity: new Date(lastActivity).toISOString(),
    ...(claimed && { quietMs: Math.max(0, context.now - lastActivity) }),
    pendingInbox: context.pending ?? 0,
    ...(unresolved && !claimed && !live?.state && { unresolved: true }),
    ...(live?.state === "waiting" && live.queued && { queued: live.queued }),
    ...(live && activity(live)),
    ...(error?.message && { error: SubagentText.excerpt(error.message, 1000), errorType: error.type }),
    ...(failedTools?.length && { failedTools: toolNames(failedTools) }),
    ...(rejected && { rejected }),
    ...(check && { check }),
    ...(reset && { resumesAt: new Date(reset).toISOString() }),
    ...(row.forkedFrom && { forkedFrom: row.forkedFrom }),
    ...(forks && { forks: forks.map(({ id }) => id) }),
    ...(takenOver && { takenOver }),
    ...(row.ledger.changes && { changes: row.ledger.changes }),
    ...(row.ledger.worktree && { worktree: row.ledger.worktree }),
    tokens: row.tokens,
    cost: row.cost,
    ...(below && { subtree: { sessions: below.sessions + 1, cost: below.cost + row.cost } }),
  }
}

export const make = Effect.gen(function* () {
  const { session: sessions } = yield* Host.Service
  const family = yield* SubagentFamily.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const changes = yield* Changes.Service

  const current = (row: SubagentRows.Row, context: Omit<Context, "now">) => {
    const info = registry.get(row.id)
    return record(row, info && live(registry, info), { ...context, now: registry.now().wall })
  }

  // The row was read a moment ago. A run of this process may have begun or ended since, and neither is a crash.
  const confirmClaim = Effect.fnUntraced(function* (stale: SubagentRows.Row, context: Omit<Context, "now">) {
    const row = (yield* ledger.get(stale.id)) ?? stale
    const confirmed = current(row, context)
    if (confirmed.state !== "claimed" || confirmed.ending) return confirmed
    if ((yield* sessions.active).has(row.id)) return { ...confirmed, state: "running" as const }
    const { owner } = row.ledger
    const { recorded } = SubagentRows.lastRun(row)
    if (recorded?.shutdown) return { ...confirmed, ending: RunEnding.SHUTDOWN }
    const dead = owner && recorded && !(yield* SubagentOwner.elsewhere(owner))
    return dead ? { ...confirmed, ending: { reason: "crash" as const } } : confirmed
  })

  const failedIn = Effect.fnUntraced(function* (row: SubagentRows.Row) {
    const calls = (yield* SubagentHistory.lastRun(sessions, row)).flatMap(SubagentHistory.toolCalls)
    const failed = calls.filter(({ name, state }) =>
      state.status === "completed"
        ? SubagentHistory.killed(name, state.metadata)
        : state.status === "error" && state.error.type !== "aborted",
    )
    return failed.map((call) => call.name)
  })

  // Only for a run that the ledger did not see. It has ended, so it is read once.
  const failedTools = new Map<string, string[]>()
  const withFailedTools = Effect.fnUntraced(function* (status: Subagent.Status, row: SubagentRows.Row) {
    if (failedTools.size > REMEMBERED) failedTools.clear()
    const key = `${row.idle} ${row.updated} ${row.id}`
    const names = failedTools.get(key) ?? (yield* failedIn(row))
    failedTools.set(key, names)
    return names.length > 0 ? { ...status, failedTools: toolNames(names) } : status
  })

  // A session that runs on the default model has none of its own, and we have no record of a run that was cut off.
  const withModel = (status: Subagent.Status, row: SubagentRows.Row) =>
    Effect.map(SubagentHistory.lastModel(sessions, row.id), (model) => (model ? { ...status, model } : status))

  const withOrphans = Effect.fnUntraced(function* (status: Subagent.Status, row: SubagentRows.Row) {
    yield* SubagentOrphans.forgetEnded(ledger, [row])
    const orphans = yield* SubagentOrphans.find([row], "alive")
    const orphanedShells = orphans.slice(0, 20).map(({ command, process }) => ({ command, pid: process.pid }))
    return orphans.length > 0 ? { ...status, orphanedShells } : status
  })

  const one = Effect.fnUntraced(function* (row: SubagentRows.Row, around: Omit<Context, "now" | "failure">) {
    const { rootSessionID } = around
    const status = yield* Effect.flatMap(SubagentHistory.failure(sessions, row), (failure) => {
      const context = { ...around, failure }
      const status = current(row, context)
      if (status.state === "claimed") return confirmClaim(row, context)
      return status.outcome && !SubagentRows.lastRun(row).recorded
        ? withFailedTools(status, row)
        : Effect.succeed(status)
    }).pipe(
      Effect.flatMap((status) => (status.model ? Effect.succeed(status) : withModel(status, row))),
      Effect.catchCause((cause) =>
        Effect.succeed<Subagent.Status>({
          ...identity(row, rootSessionID),
          state: "unknown",
          error: SubagentText.excerpt(`Could not be read: ${String(Cause.squash(cause))}`, 500),
          lastActivity: new Date(0).toISOString(),
          pendingInbox: around.pending ?? 0,
          tokens: { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } },
          cost: 0,
        }),
      ),
    )
    return row.ledger.shells ? yield* withOrphans(status, row) : status
  })

  const withTotals = (row: SubagentRows.Row) =>
    Effect.map(ledger.read(row.id), ({ changes }): SubagentRows.Row => ({ ...row, ledger: { ...row.ledger, changes } }))

  /** The children of this session that have a result waiting in its inbox. */
  const unreadBy = (parentID: Session.ID) =>
    SubagentHistory.inbox(sessions, parentID).pipe(
      Effect.map((items) => items.flatMap((item) => (item.type === "synthetic" ? [item.payload.metadata ?? {}] : []))),
      Effect.map((notices) => notices.filter(({ source }) => source === "subagent").map(({ childID }) => childID)),
    )

  const held = (sessionID: string) => registry.get(sessionID)?.run?.held === true

  const rests = (sessionID: string) =>
    !RunState.executes(registry.get(sessionID)) || registry.queued(sessionID) || held(sessionID)

  const withHeed = Effect.fnUntraced(function* (status: Subagent.Status, row: SubagentRows.Row) {
    const { run } = registry.get(row.id) ?? {}
    // A ledger has an owner until the result is in the parent's inbox.
    const read = status.unresolved && !row.ledger.owner && !status.unread
    const told = run?.alerts.some(({ episode }) => run.told.includes(episode))
    // A parent may well have mended a failure if a sibling has been launched since, and has succeeded.
    const followedUp = (members: ReadonlyMap<string, Session.Info>) =>
      [...members.values()].some(
        (each) =>
          each.parentID === row.parentID &&
          each.outcome === "succeeded" &&
          SubagentRows.of(each).created > Date.parse(status.lastActivity),
      )
    const left = told || (read && !followedUp(yield* family.members(status.rootSessionID as Session.ID)))
    const unheeded = left && (yield* family.ancestors(row.id)).every(rests)
    return unheeded ? { ...status, unheeded: true } : status
  })

  /**
   * The records as they are now, in the same order. A session that cannot be read is `unknown`. Pass `all` if the
   * descendants of these sessions have been read already.
   */
  const of = Effect.fnUntraced(function* (
    rows: readonly SubagentRows.Row[],
    all?: readonly Pick<Session.Info, "id" | "parentID" | "cost">[],
  ) {
    yield* changes.counted(rows.map(({ id }) => id))
    const inboxes = yield* sessions.inboxSizes
    const parents = new Set(rows.flatMap(({ parentID }) => (parentID && inboxes.has(parentID) ? parentID : [])))
    const unread = new Set((yield* Effect.forEach(parents, unreadBy)).flat())
    const below = all ?? (yield* Effect.forEach(rows, (row) => family.below(row.id))).flat()
    const totals = SubagentFamily.totals(new Map(below.map((each) => [each.id, each])))
    const forks = new Map<string, ReturnType<typeof SubagentFamily.forks>>()
    /** Whether a descendant has a run of another process, which may have died. */
    const awaits = Effect.fnUntraced(function* (sessionID: string): Effect.fn.Return<boolean> {
      for (const { id } of totals.has(sessionID) ? below.filter(({ parentID }) => parentID === sessionID) : []) {
        const { owner } = yield* ledger.read(id)
        if ((owner && !SubagentOwner.isSelf(owner)) || (yield* awaits(id))) return true
      }
      return false
    })
    return yield* Effect.forEach(
      rows,
      Effect.fnUntraced(function* (given) {
        const row = registry.get(given.id) ? yield* withTotals(given) : given
        const rootSessionID = (yield* family.get(row.parentID ?? row.id))?.rootID ?? row.parentID ?? row.id
        if (!forks.has(rootSessionID))
          forks.set(rootSessionID, SubagentFamily.forks((yield* family.members(rootSessionID)).values()))
        const around = {
          pending: inboxes.get(row.id),
          below: totals.get(row.id),
          forks: forks.get(rootSessionID)?.get(row.id),
        }
        const own: Subagent.Status = yield* one(row, { rootSessionID, ...around })
        const awaiting = own.state === "idle" && own.outcome === "succeeded" && (yield* awaits(row.id))
        const status: Subagent.Status = awaiting ? { ...own, awaiting } : own
        return yield* withHeed(unread.has(row.id) ? { ...status, unread: true } : status, row)
      }),
    )
  })

  /** Adds to each alert what has come of it. A notice wakes the parent before it counts as told. */
  const withAnswers = (status: Subagent.Status): Subagent.Status => {
    const { run } = registry.get(status.sessionID) ?? {}
    if (!status.alerts || !run?.told.length) return status
    const told = new Set(run.alerts.filter(({ episode }) => run.told.includes(episode)).map(({ kind }) => kind))
    const spent = { stalled: run.rescue?.armed === false, slow: run.hung } as Record<string, boolean | undefined>
    const alerts = status.alerts.map((alert) =>
      told.has(alert.kind)
        ? { ...alert, told: true, ...(rests(status.parentID) && spent[alert.kind] && { givenUp: true }) }
        : alert,
    )
    return { ...status, alerts }
  }

  /** The summary and the records of the tree that a session belongs to. */
  const snapshot = Effect.fn("SubagentStatus.snapshot")(function* (sessionID: string) {
    const node = yield* family.get(sessionID)
    if (!node || family.isDeleted(sessionID)) return undefined
    const rows = yield* ledger.descendants(node.rootID)
    const records = (yield* of(rows, rows)).map(withAnswers)
    const tree = { ...RunTree.summary(registry, node.rootID), cost: SubagentFamily.cost(records) }
    return { tree, sessions: records, ...(held(sessionID) && { held: true }) } satisfies Subagent.Snapshot
  })

  return { of, snapshot }
})
