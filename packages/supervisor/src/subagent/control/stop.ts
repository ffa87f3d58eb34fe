export * as SubagentStop from "./stop.js"

import { Effect, Option } from "effect"
import type { Subagent } from "#api/subagent"
import { Session } from "#host/session"
import { Shell } from "#host/shell"
import { SubagentExecutions } from "../adapter/executions.js"
import { SubagentTasks } from "../adapter/tasks.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentLedger } from "../store/ledger.js"
import type { Actor } from "./actor.js"
import { SubagentShells } from "./shells.js"
import { SubagentWork } from "./work.js"

// A stop works in rounds: it interrupts all that it finds, waits this long for the sessions to go idle, and looks
// again. That way it also catches a session that something has woken meanwhile.
const ROUND = "250 millis"
// The rounds add up to 15 seconds, well above the three that opencode gives a command before it kills it.
const ROUNDS = 60

/**
 * Whether a round changed nothing, so that another would not either. A session that still runs is never given up on
 * here, since it may only be slow to end, or have been woken again.
 */
const stuck = (before: SubagentWork.Work, after: SubagentWork.Work) =>
  after.running.length === 0 &&
  SubagentWork.isEmpty(SubagentWork.without(before, after)) &&
  SubagentWork.isEmpty(SubagentWork.without(after, before))

/**
 * Stops sessions, without checking any permission. It gives the run machine the reason first, and the machine decides
 * whether the parent is told.
 */
export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const shell = yield* Shell.Service
  const registry = yield* RunRegistry.Service
  const executions = yield* SubagentExecutions.Service
  const tasks = yield* SubagentTasks.Service
  const ledger = yield* SubagentLedger.Service
  const work = yield* SubagentWork.make

  /** Keeps a session stopped until the scope closes. */
  const hold = (sessionID: string, stop: RunState.Stop, awaited = false) =>
    Effect.acquireRelease(registry.open(sessionID, { type: "stopping", stop, awaited }), () =>
      Effect.sync(() => registry.feed(sessionID, { type: "released" })),
    )

  const quiet = (sessionID: string) => {
    const info = registry.get(sessionID)
    return !RunState.executes(info) && !info?.owed
  }

  /** Waits for one round at most. Returns whether they have all come to rest. */
  const rested = (ids: readonly string[]) =>
    registry.until(() => ids.every(quiet)).pipe(Effect.timeoutOption(ROUND), Effect.map(Option.isSome))

  const endShells = Effect.fnUntraced(function* ({ shells }: SubagentWork.Work) {
    yield* Effect.forEach(shells, ({ id }) => tasks.cancelWork(id))
    const left = (yield* shell.list()).filter((info) => shells.some(({ id }) => id === info.id))
    yield* Effect.forEach(left, (info) => Effect.ignore(shell.remove(info.id)))
    const orphans = shells.filter((each) => "process" in each)
    yield* Effect.forEach(orphans, (orphan) => SubagentShells.end(ledger, orphan), { concurrency: "unbounded" })
  })

  // What cannot be ended shows in the next survey, so a failure needs no handling here.
  const round = Effect.fnUntraced(function* (found: SubagentWork.Work, ending: Subagent.Ending) {
    const ids = found.sessions.map((row) => row.id)
    // Interrupts all before waiting for any, so that no parent takes another step on seeing its child end.
    yield* Effect.forEach(ids, (id) => sessions.interrupt(id))
    yield* endShells(found)
    for (const row of found.claimed) yield* executions.close(row.id, { ending })
    const rest = yield* rested(ids)
    for (const item of found.queued)
      yield* Effect.ignore(sessions.cancelInbox({ sessionID: item.sessionID, inboxID: item.id }))
    yield* tasks.discardOrphans(new Set(ids))
    return rest
  })

  const rounds = Effect.fnUntraced(function* (first: SubagentWork.Work, stop: RunState.Stop) {
    const [top] = first.sessions
    if (!top) return { ended: first, left: first }
    const info = registry.get(top.id)
    const awaited = first.claimed.includes(top) || (info !== undefined && RunTree.hasBackground(registry, info))
    const aside = stop.ending.cause === "removed" && !awaited
    const dropped = first.queued.filter((item) => item.type === "user").map(SubagentWork.inboxExcerpt)
    yield* hold(top.id, { ...stop, aside, dropped }, awaited || aside)
    const held = new Set([top.id])
    const at = { seen: first, left: first, round: 0 }
    while (at.round++ < ROUNDS) {
      const before = at.left
      const fresh = before.sessions.filter(({ id }) => !held.has(id))
      for (const { id } of fresh) held.add(id)
      yield* Effect.forEach(fresh, ({ id }) => hold(id, { ...stop, tell: false }))
      // The result that the stop will owe is saved before anything is stopped.
      yield* Effect.timeoutOption(registry.handled(top.id), ROUND)
      const rest = yield* round(before, stop.ending)
      at.left = yield* work.survey(top.id)
      at.seen = SubagentWork.merge(at.seen, at.left)
      if (rest && (SubagentWork.isEmpty(at.left) || stuck(before, at.left))) break
    }
    return { ended: SubagentWork.without(at.seen, at.left), left: at.left }
  }, Effect.scoped)

  return {
    /** Ends the current run of one session, and tells nobody. Call it in the scope that prompts the session again. */
    replace: Effect.fn("SubagentStop.replace")(function* ({ by }: Actor, sessionID: Session.ID) {
      yield* hold(sessionID, { ending: { reason: "replaced", by }, tell: false })
      const once = Effect.andThen(sessions.interrupt(sessionID), rested([sessionID]))
      yield* Effect.repeat(once, { until: (rest) => rest, times: ROUNDS })
    }),

    /** Stops a subtree until nothing in it runs, is claimed or is queued. Returns what it ended, and what it could not. */
    subtree: Effect.fn("SubagentStop.subtree")(function* (
      { by, call }: Actor,
      sessionID: Session.ID,
      why: Omit<Subagent.Ending, "by"> = { reason: "cancelled" },
    ) {
      const first = yield* work.survey(sessionID)
      const tell = first.sessions[0]?.parent_id !== call?.sessionID
      const stopped = yield* rounds(first, { ending: { ...why, by }, tell, caller: call?.sessionID })
      // Waits for the parent to get its notice, because a remove goes on to delete the messages that it is written
      // from.
      if (stopped.left.running.length === 0)
        yield* Effect.timeoutOption(
          registry.until(() => !registry.get(sessionID)?.owed),
          "5 seconds",
        )
      return stopped
    }),
  }
})
