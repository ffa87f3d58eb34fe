export * as SubagentStop from "./stop.js"

import { Effect, Option } from "effect"
import type { Subagent } from "#api/subagent"
import type { Session } from "@opencode/schema/session"
import { Host } from "../host/host.js"
import { SubagentNotice } from "../delivery/notice.js"
import { SubagentResults } from "../delivery/results.js"
import { SubagentJobs } from "../task/jobs.js"
import { Task } from "../task/task.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRows } from "../store/rows.js"
import type { Actor } from "./actor.js"
import { SubagentShells } from "./shells.js"
import { SubagentWork } from "./work.js"

// A stop works in rounds: it interrupts all that it finds, waits this long for the sessions to go idle, and looks
// again. That way it also catches a session that something has woken meanwhile.
const ROUND = "250 millis"
// The rounds add up to 15 seconds, well above the three that opencode gives a command before it kills it.
const ROUNDS = 60
// A child goes on until its result is saved. So if its run is slow to read, that result is saved without its answers.
const READ_WITHIN = "500 millis"

type Queued = SubagentWork.Work["queued"][number]

/**
 * Whether a round changed nothing, so that another would not either. A session that still runs is never given up on
 * here, since it may only be slow to end, or have been woken again.
 */
const stuck = (before: SubagentWork.Work, after: SubagentWork.Work) =>
  after.running.length === 0 &&
  SubagentWork.isEmpty(SubagentWork.without(before, after)) &&
  SubagentWork.isEmpty(SubagentWork.without(after, before))

/** Whether a claim has outlasted the result of its run, as it can if a crash or a failed write came in between. */
function isReported(row: SubagentRows.Row, info: RunState.Info | undefined): boolean {
  const { recorded } = SubagentRows.lastRun(row)
  const { undelivered, starting, toldAt = 0 } = row.ledger
  if (recorded && !starting && (!undelivered?.[recorded.startedAt] || toldAt >= recorded.startedAt)) return true
  return info?.tasks.some(({ phase }) => "result" in phase && phase.result.tell) === true
}

/**
 * Stops sessions, without checking any permission. It gives the run machine the reason first, and the machine decides
 * whether the parent is told.
 */
export const make = Effect.gen(function* () {
  const { session: sessions, lacks, reported } = yield* Host.Service
  const { shell } = yield* Host.Location
  const registry = yield* RunRegistry.Service
  const jobs = yield* SubagentJobs.Service
  const word = yield* SubagentResults.make
  const ledger = yield* SubagentLedger.Service
  const work = yield* SubagentWork.make

  /** Keeps a session stopped until the scope closes. */
  const keepStopped = (sessionID: string, stop: Task.Stop) =>
    Effect.acquireRelease(registry.open(sessionID, { type: "stopping", stop }), () =>
      Effect.sync(() => registry.feed(sessionID, { type: "released" })),
    )

  const halting = (sessionID: string, by: number) =>
    Effect.sync(() =>
      registry.feed(sessionID, { type: "changed", session: { halting: (registry.get(sessionID)?.halting ?? 0) + by } }),
    )

  const quiet = (sessionID: string) => {
    const info = registry.get(sessionID)
    return !RunState.executes(info) && !Task.delivering(info)
  }

  /** Waits for one round at most. Returns whether they have all come to rest. */
  const rested = (ids: readonly Session.ID[]) =>
    // A run that has yet to publish its start is not in the registry.
    Effect.forEach(ids, sessions.wait, { discard: true }).pipe(
      Effect.andThen(registry.until(() => ids.every(quiet))),
      Effect.timeoutOption(ROUND),
      Effect.map(Option.isSome),
    )

  const endShells = Effect.fnUntraced(function* ({ sessions, shells }: SubagentWork.Work) {
    yield* Effect.forEach(
      sessions.flatMap(({ id }) => registry.get(id)?.jobs ?? []),
      jobs.cancel,
    )
    const left = (yield* shell.list()).filter((info) => shells.some(({ id }) => id === info.id))
    yield* Effect.forEach(left, (info) => Effect.ignore(shell.remove(info.id)))
    const orphans = shells.filter((each) => "process" in each)
    yield* Effect.forEach(orphans, (orphan) => SubagentShells.end(ledger, orphan), { concurrency: "unbounded" })
  })

  // What cannot be ended shows in the next survey, so a failure needs no handling here.
  const round = Effect.fnUntraced(function* (found: SubagentWork.Work, dropped: (item: Queued) => void) {
    const ids = found.sessions.map((row) => row.id)
    // Interrupts all before waiting for any, so that no parent takes another step on seeing its child end.
    yield* Effect.forEach(ids, (id) => sessions.interrupt(id))
    yield* endShells(found)
    for (const row of found.claimed) yield* sessions.close(row.id, "interrupted")
    const rest = yield* rested(ids)
    for (const item of found.queued)
      if (yield* Effect.isSuccess(sessions.cancelInbox({ sessionID: item.sessionID, inboxID: item.id }))) dropped(item)
    yield* jobs.discardStored(new Set(ids))
    return rest
  })

  /** Saves the result that a stop is going to give before anything is stopped, so that a crash cannot lose it. */
  const saveFirst = Effect.fnUntraced(function* ({ id, parentID }: SubagentRows.Row, stop: Task.Stop) {
    const { run } = registry.get(id) ?? {}
    const runID = run?.id
    if (!parentID || !stop.tell || !(runID || stop.expected)) return stop
    const key = runID ?? registry.now().wall
    const whole = yield* Effect.timeoutOption(word(id, parentID, { ...stop, run }), READ_WITHIN)
    const { notice } = Option.getOrUndefined(whole) ?? (yield* word(id, parentID, stop))
    // A run that has ended meanwhile has a result of its own.
    if (registry.get(id)?.run?.id !== runID) return stop
    yield* ledger.save(id, ({ undelivered }) => ({
      undelivered: { [key]: { notice, id: undelivered?.[key]?.id ?? SubagentNotice.id(id, key) } },
    }))
    return { ...stop, savedAs: [key] }
  })

  const rounds = Effect.fnUntraced(function* (first: SubagentWork.Work, stop: Task.Stop) {
    const [top] = first.sessions
    if (!top) return { ended: first, left: first }
    const info = registry.get(top.id)
    const awaited =
      (first.claimed.includes(top) && !isReported(top, info)) ||
      (info !== undefined && RunTree.hasBackground(registry, info))
    const aside = stop.ending.cause === "removed" && !awaited && info?.stop?.ending.cause !== "removed"
    const dropped = first.queued
      .filter((item) => item.type === "user" && !lacks("inbox"))
      .map(SubagentWork.inboxExcerpt)
    yield* keepStopped(top.id, yield* saveFirst(top, { ...stop, aside, dropped, expected: awaited || aside }))
    yield* Effect.acquireRelease(halting(top.id, 1), () => halting(top.id, -1))
    const nameLate = (item: Queued) => {
      if (item.type === "user" && !first.queued.some(({ id }) => id === item.id))
        registry.feed(top.id, { type: "dropped", prompt: SubagentWork.inboxExcerpt(item) })
    }
    const stopping = new Set([top.id])
    const at = { seen: first, left: first, round: 0 }
    while (at.round++ < ROUNDS) {
      const before = at.left
      const fresh = before.sessions.filter(({ id }) => !stopping.has(id))
      for (const { id, parentID } of fresh) {
        stopping.add(id)
        if (parentID && Task.open(registry.get(id))?.route.type === "notice")
          ledger.note(parentID, ({ stoppedBelow = [] }) => ({ stoppedBelow: [...stoppedBelow, id] }))
      }
      yield* Effect.forEach(fresh, ({ id }) => keepStopped(id, { ...stop, tell: false }))
      const rest = yield* round(before, nameLate)
      at.left = yield* work.survey(top.id)
      at.seen = SubagentWork.merge(at.seen, at.left)
      if (rest && (SubagentWork.isEmpty(at.left) || stuck(before, at.left))) break
    }
    return { ended: SubagentWork.without(at.seen, at.left), left: at.left }
  }, Effect.scoped)

  return {
    /** Ends the current run of one session, and tells nobody. Call it in the scope that prompts the session again. */
    replace: Effect.fn("SubagentStop.replace")(function* ({ by }: Actor, sessionID: Session.ID) {
      yield* keepStopped(sessionID, { ending: { reason: "replaced", by }, tell: false })
      const { run } = registry.get(sessionID) ?? {}
      const once = Effect.andThen(sessions.interrupt(sessionID), rested([sessionID]))
      yield* Effect.repeat(once, { until: (rest) => rest, times: ROUNDS })
      const text = `The subagent ${sessionID} was interrupted to take a new message. It is still at work, and its result will follow.`
      if (run) yield* Effect.forkDetach(reported(sessionID, run.id, Effect.succeed(text)), { startImmediately: true })
    }),

    /** Stops a subtree until nothing in it runs, is claimed or is queued. Returns what it ended, and what it could not. */
    subtree: Effect.fn("SubagentStop.subtree")(function* (
      { by, call }: Actor,
      sessionID: Session.ID,
      why: Omit<Subagent.Ending, "by"> = { reason: "cancelled" },
      copy?: string,
    ) {
      const first = yield* work.survey(sessionID)
      const tell = first.sessions[0]?.parentID !== call?.sessionID
      const stopped = yield* rounds(first, { ending: { ...why, by }, tell, caller: call?.sessionID, copy })
      // Waits for the parent to get its notice, because a remove goes on to delete the messages that it is written
      // from.
      if (stopped.left.running.length === 0)
        yield* Effect.timeoutOption(
          registry.until(() => !Task.delivering(registry.get(sessionID)), sessionID),
          "5 seconds",
        )
      return stopped
    }),
  }
})
