export * as SubagentStop from "./stop.js"

import type { SessionInbox } from "@opencode/schema/session-inbox"
import { Clock, Effect, Option } from "effect"
import { Job } from "#host/job"
import { Session } from "#host/session"
import { Shell } from "#host/shell"
import { SubagentActivity } from "./activity.js"
import { JobWatch } from "./job-watch.js"
import { SubagentLedger } from "./store/ledger.js"
import { SubagentLive } from "./live.js"
import { SubagentNotice } from "./delivery/notice.js"
import { SubagentRows } from "./store/rows.js"

// A session that something woke again does not go idle. After this long, the next round stops it.
const ROUND = "250 millis"
// How long a run gets to end, in ms. opencode gives a command three seconds before it kills it.
const PATIENCE = 15_000

/** What stopping a subtree would end. */
export interface Work {
  /** The top of the subtree first. */
  readonly sessions: readonly SubagentRows.Row[]
  readonly running: readonly SubagentRows.Row[]
  readonly claimed: readonly SubagentRows.Row[]
  readonly shells: ReadonlyArray<{ readonly id: string; readonly command: string }>
  readonly queued: readonly SessionInbox.Info[]
}

const KINDS = ["running", "claimed", "shells", "queued"] as const

export const isEmpty = (work: Work): boolean => KINDS.every((kind) => work[kind].length === 0)

const except = <A extends { readonly id: string }>(all: readonly A[], some: readonly A[]) =>
  all.filter((item) => !some.some(({ id }) => id === item.id))

const without = (all: Work, some: Work): Work => ({
  sessions: all.sessions,
  running: except(all.running, some.running),
  claimed: except(all.claimed, some.claimed),
  shells: except(all.shells, some.shells),
  queued: except(all.queued, some.queued),
})

/** Another round would do no more. A run that is still there may only be slow to end, or have been woken again. */
const stuck = (before: Work, after: Work) =>
  after.running.length === 0 && isEmpty(without(before, after)) && isEmpty(without(after, before))

/** Gives a test for whether the time for stopping is up. */
const deadline = Effect.map(Clock.currentTimeMillis, (start) =>
  Effect.map(Clock.currentTimeMillis, (now) => now - start >= PATIENCE),
)

const union = <A extends { readonly id: string }>(first: readonly A[], second: readonly A[]) => [
  ...new Map([...first, ...second].map((item) => [item.id, item])).values(),
]

const merge = (first: Work, second: Work): Work => ({
  sessions: union(first.sessions, second.sessions),
  running: union(first.running, second.running),
  claimed: union(first.claimed, second.claimed),
  shells: union(first.shells, second.shells),
  queued: union(first.queued, second.queued),
})

export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const jobs = yield* Job.Service
  const shell = yield* Shell.Service
  const watch = yield* JobWatch.Service
  const activity = yield* SubagentActivity.Service
  const ledger = yield* SubagentLedger.Service

  // A run that begins or ends here while the rows load is no claim.
  const runs = Effect.fnUntraced(function* (load: Effect.Effect<SubagentRows.Row[]>) {
    const before = yield* sessions.active
    const rows = yield* load
    const after = yield* sessions.active
    const here = (row: SubagentRows.Row) => before.has(row.id) || after.has(row.id)
    return {
      rows,
      running: rows.filter(here),
      claimed: rows.filter((row) => !here(row) && SubagentRows.lastRun(row).unfinished),
    }
  })

  const survey = Effect.fn("SubagentStop.survey")(function* (sessionID: Session.ID) {
    const { rows, running, claimed } = yield* runs(
      Effect.zipWith(ledger.some([sessionID]), ledger.descendants(sessionID), (top, below) => [...top, ...below]),
    )
    const ids = new Set<unknown>(rows.map((row) => row.id))
    // The shell service knows this location only; a child that moved is found through its jobs.
    const local = (yield* shell.list()).filter((info) => ids.has(info.metadata.sessionID))
    const background = yield* Effect.forEach(
      rows.flatMap((row) => [...(activity.get(row.id)?.jobs ?? [])]),
      (id) => jobs.get(id),
    )
    const queued = yield* Effect.forEach(
      rows.filter((row) => row.pending > 0),
      (row) => sessions.inbox(row.id).pipe(Effect.orElseSucceed(() => [])),
    )
    const work: Work = {
      sessions: rows,
      running,
      claimed,
      shells: union<Work["shells"][number]>(
        local,
        background.flatMap((job) =>
          job?.status === "running" ? [{ id: job.id, command: job.title ?? job.type }] : [],
        ),
      ),
      queued: queued.flat(),
    }
    return work
  })

  // Interrupts all before waiting for any, so that no parent takes another step on seeing its child end.
  const interrupt = Effect.fnUntraced(function* (ids: readonly Session.ID[]) {
    const entries = (yield* Effect.forEach(ids, activity.stopping)).filter((entry) => entry !== undefined)
    for (const id of ids) watch.mute(id)
    yield* Effect.forEach(ids, (id) => sessions.interrupt(id))
    return entries
  })

  /** Waits for one round at most. Returns whether they have all come to rest. */
  const rested = (entries: readonly SubagentLive.Entry[]) =>
    activity
      .until(() => !entries.some(SubagentLive.working))
      .pipe(Effect.timeoutOption(ROUND), Effect.map(Option.isSome))

  const endShells = Effect.fnUntraced(function* (work: Work) {
    for (const { id } of work.shells) watch.mute(id)
    yield* Effect.forEach(work.shells, ({ id }) => jobs.cancel(id))
    const left = (yield* shell.list()).filter((info) => work.shells.some(({ id }) => id === info.id))
    yield* Effect.forEach(left, (info) => Effect.ignore(shell.remove(info.id)))
  })

  // A dead process left these behind. The rows would start the work again when the service next starts.
  const releaseClaims = Effect.fnUntraced(function* (work: Work) {
    for (const row of work.claimed) yield* ledger.release(row.id)
    const ids = new Set(work.sessions.map((row) => row.id))
    for (const job of yield* jobs.pendingBackground) {
      const { recovery } = job
      const recipient = recovery.kind === "subagent" ? recovery.parentSessionID : recovery.sessionID
      const orphan = recovery.kind === "subagent" && ids.has(recovery.childSessionID) && job.status === "running"
      const live = (yield* jobs.get(job.id))?.notificationID === job.notificationID
      if (!live && (orphan || ids.has(recipient))) yield* jobs.completeBackground(job.notificationID)
    }
  })

  // What cannot be ended shows in the next survey, so a failure needs no handling here.
  const round = Effect.fnUntraced(function* (work: Work) {
    const entries = yield* interrupt(work.sessions.map((row) => row.id))
    yield* endShells(work)
    yield* rested(entries)
    for (const item of work.queued)
      yield* Effect.ignore(sessions.cancelInbox({ sessionID: item.sessionID, inboxID: item.id }))
    yield* releaseClaims(work)
  })

  // Its parent waits for a result, unless it is the one who cancels or its `subagent` call is about to fail.
  const tellParent = Effect.fnUntraced(function* (top: SubagentRows.Row, caller: Session.ID) {
    const parent = top.parent_id && top.parent_id !== caller ? yield* ledger.get(top.parent_id) : undefined
    if (!parent) return
    const orphaned = SubagentRows.lastRun(parent).unfinished && !SubagentLive.executes(activity.get(parent.id))
    yield* SubagentNotice.send(sessions, SubagentNotice.recovery(top, parent.id), {
      state: "cancelled",
      text: `Subagent cancelled by session ${caller}. It will not report again.`,
      wake: top.ledger.background === true && !orphaned,
    })
  })

  return {
    survey,

    /** Whether one session runs here or is claimed, without a look at what is below it. */
    alone: (sessionID: Session.ID) => runs(ledger.some([sessionID])),

    /** Ends the current run of one session, and tells nobody. Call it in the scope that prompts the session again. */
    replace: Effect.fn("SubagentStop.replace")(function* (sessionID: Session.ID) {
      const overdue = yield* deadline
      while (true) if ((yield* rested(yield* interrupt([sessionID]))) || (yield* overdue)) return
    }),

    /** Stops a subtree until nothing in it runs, is claimed or is queued. Returns what it ended, and what it could not. */
    subtree: Effect.fn("SubagentStop.subtree")(function* (sessionID: Session.ID, caller: Session.ID) {
      const first = yield* survey(sessionID)
      const top = first.sessions[0]
      if (!top) return { ended: first, left: first }
      const job = yield* jobs.get(sessionID)
      const blocking = JobWatch.blocks(job)
      const entry = activity.get(sessionID)
      const waiting = entry !== undefined && SubagentLive.hasBackground(entry)
      const overdue = yield* deadline
      const at = { seen: first, left: first }
      while (true) {
        const before = at.left
        yield* round(before)
        at.left = yield* survey(sessionID)
        at.seen = merge(at.seen, at.left)
        if (isEmpty(at.left) || stuck(before, at.left) || (yield* overdue)) break
      }
      const ended = without(at.seen, at.left)
      const has = (rows: readonly SubagentRows.Row[]) => rows.some((row) => row.id === sessionID)
      const interrupted = activity.get(sessionID)?.ending?.outcome === "interrupted"
      // A run that has yet to end is muted all the same.
      const cut = has(at.left.running) || (interrupted && has([...ended.running, ...ended.claimed]))
      if (cut ? !blocking : waiting) yield* tellParent(top, caller)
      return { ended, left: at.left }
    }, Effect.scoped),
  }
})
