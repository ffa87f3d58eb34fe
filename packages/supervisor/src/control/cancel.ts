export * as SubagentCancel from "./cancel.js"

import { Effect } from "effect"
import { ChangesIsolation } from "../changes/isolation.js"
import { Host } from "../host/host.js"
import { RunEnding } from "../run/ending.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"
import { SubagentAccess } from "./access.js"
import { refuse, type Actor, type RefusedError } from "./actor.js"
import { SubagentShells } from "./shells.js"
import { SubagentStop } from "./stop.js"
import { SubagentWork } from "./work.js"

// opencode gives up a deletion when somebody else deletes a descendant first, so it is tried again this often.
const REMOVALS = 20

export const KEEPS_INBOX =
  "Stock opencode lets no plugin drop a message: that needs the opencode-supervise binary. What is left does not wake the subagent, which reads it only if it is continued."

export interface Stopped {
  readonly row: SubagentRows.Row
  readonly ended: SubagentWork.Work
  /** What could not be stopped or dropped. */
  readonly left: SubagentWork.Work
  /** What the actor should know about claims that were taken over, and processes that were left alone. */
  readonly notes: readonly string[]
}

interface Terms {
  /** Runs between the ask and the stop, and may give a fork for the parent to hear of. */
  readonly first?: Effect.Effect<string | undefined, RefusedError>
  /** The worktrees of whose unapplied changes a person has been warned. */
  readonly shown?: readonly string[]
  /** Gets all that the actor agrees to lose. */
  readonly approved?: Set<string>
}

const kept = (directory: string) =>
  `The worktree ${SubagentText.json(directory)} was kept, because it changed while its subagent was being stopped. Take what you need from it, and then delete it with \`git worktree remove --force\`.`

const lost = (directory: string) =>
  `The worktree ${SubagentText.json(directory)} was deleted, with its changes that were not applied.`

// These are what a person agrees to lose by approving an ask. Queued notices are left out, since no person wrote them.
const atStake = (work: SubagentWork.Work) =>
  [...work.sessions, ...work.queued.filter((item) => item.type === "user")].map(({ id }) => id)

/** The metadata of the ask. Its counts cover all the subagents, and with several of them it lists each. */
function question(affected: ReadonlyArray<{ readonly row: SubagentRows.Row; readonly found: SubagentWork.Work }>) {
  const total = (count: (found: SubagentWork.Work) => number) =>
    affected.reduce((sum, { found }) => sum + count(found), 0)
  const subagents = affected.map(({ row }) => SubagentAccess.about(row))
  return {
    ...subagents[0],
    ...(subagents.length > 1 && {
      sessionIDs: subagents.map((each) => each.sessionID),
      titles: subagents.map((each) => each.description ?? each.sessionID),
    }),
    descendants: total((found) => found.sessions.length - 1),
    queued: total((found) => found.queued.length),
    shells: total((found) => found.shells.length),
    running: total((found) => found.running.length + found.claimed.length),
  }
}

/** The operations that destroy something, each behind its ask. */
export const make = Effect.gen(function* () {
  const { session: sessions, lacks, caughtUp } = yield* Host.Service
  const access = yield* SubagentAccess.make
  const work = yield* SubagentWork.make
  const stop = yield* SubagentStop.make
  const isolation = yield* ChangesIsolation.make

  const look = Effect.fnUntraced(function* (row: SubagentRows.Row) {
    const found = yield* work.survey(row.id)
    if (found.sessions.length === 0) return yield* SubagentAccess.deleted(row.id)
    return { row, found, claims: yield* SubagentAccess.takeOver(found.claimed) }
  })

  const undropped = (left: SubagentWork.Work) => (lacks("inbox") && left.queued.length > 0 ? [KEEPS_INBOX] : [])

  const confirmed = Effect.fnUntraced(function* (
    actor: Actor,
    action: "subagent_cancel" | "subagent_remove",
    sessionIDs: readonly string[],
    { first = Effect.undefined, shown, approved = new Set() }: Terms,
  ): Effect.fn.Return<Stopped[], RefusedError> {
    const ids = new Set(sessionIDs)
    const named = yield* Effect.forEach(ids, (id) =>
      access.descendant(actor, id, ids.size > 1 ? "sessionIDs" : "sessionID"),
    )
    const tops = yield* Effect.filter(named, (row) =>
      Effect.map(access.ancestors(row.id), (above) => !above.some((id) => ids.has(id))),
    )
    const affects = (found: SubagentWork.Work) => action === "subagent_remove" || !SubagentWork.isEmpty(found)
    const why = action === "subagent_remove" && !actor.call ? RunEnding.REMOVED : undefined
    // An approval covers only what its ask named. If a session or a prompt has been added since, the user is asked
    // again.
    while (true) {
      const seen = yield* Effect.forEach(tops, look)
      const affected = seen.filter(({ found }) => affects(found))
      const rows = seen.flatMap(({ found }) => found.sessions)
      const doomed = action === "subagent_remove" ? yield* isolation.unapplied(rows) : []
      const worktrees = doomed.map(({ directory }) => directory)
      if (!actor.call) yield* isolation.warned(rows, worktrees, shown)
      const stakes = [...affected.flatMap(({ found }) => atStake(found)), ...worktrees]
      if (stakes.every((id) => approved.has(id))) {
        const copy = yield* first
        return yield* Effect.forEach(
          seen,
          Effect.fnUntraced(function* ({ row, found, claims }) {
            const stopped = affects(found)
              ? yield* stop.subtree(actor, row.id, why, copy)
              : { ended: found, left: found }
            // Stock does not say which processes are running shells, so only afterwards is it clear what is left alone.
            const doubts = yield* SubagentShells.doubts(found.sessions)
            return { row, notes: [...claims, ...doubts, ...undropped(stopped.left)], ...stopped }
          }),
          { concurrency: "unbounded" },
        )
      }
      const metadata = { ...question(affected), ...(worktrees.length > 0 && { worktrees }) }
      yield* access.permit(actor, action, [...new Set(named.map(SubagentAccess.agentOf))], metadata)
      for (const id of stakes) approved.add(id)
    }
  })

  const erase = Effect.fnUntraced(function* (stopped: Stopped, approved: ReadonlySet<string>) {
    const { id } = stopped.row
    const worktrees = yield* isolation.unapplied(stopped.ended.sessions)
    yield* sessions.remove(id).pipe(
      Effect.catch((error) => (error.sessionID === id ? Effect.void : Effect.fail(error))),
      Effect.retry({ times: REMOVALS }),
      Effect.mapError(() =>
        refuse("invalid", `Subagent ${id} was stopped, but opencode could not delete it. Try again later.`),
      ),
    )
    for (const worktree of worktrees) if (approved.has(worktree.directory)) yield* isolation.remove(worktree)
    const fates = worktrees.map(({ directory }) => (approved.has(directory) ? lost : kept)(directory))
    // The next call may be on the subagent that takes over this one's changes.
    yield* caughtUp
    // A deletion takes runs, claims and inboxes with it.
    const notes = [...stopped.notes.filter((note) => note !== KEEPS_INBOX), ...fates]
    const removed: Stopped = { ...stopped, notes, left: { ...stopped.left, running: [], claimed: [], queued: [] } }
    return removed
  })

  return {
    /**
     * Stops all these subagents after one ask, or none of them. If one is a descendant of another, it is reported as a
     * part of that one.
     */
    cancel: Effect.fn("SubagentControl.cancel")((actor: Actor, sessionIDs: readonly string[], first?: Terms["first"]) =>
      confirmed(actor, "subagent_cancel", sessionIDs, { first }),
    ),

    remove: Effect.fn("SubagentControl.remove")(function* (
      actor: Actor,
      sessionIDs: readonly string[],
      shown?: Terms["shown"],
    ) {
      const approved = new Set<string>()
      const stopped = yield* confirmed(actor, "subagent_remove", sessionIDs, { shown, approved })
      return yield* Effect.uninterruptible(Effect.forEach(stopped, (each) => erase(each, approved)))
    }),

    /** Takes one message out of a subagent's inbox and returns it. Returns undefined if it is not waiting there. */
    withdraw: Effect.fn("SubagentControl.withdraw")(function* (actor: Actor, sessionID: string, inboxID: string) {
      const row = yield* access.descendant(actor, sessionID)
      if (lacks("inbox"))
        return yield* refuse(
          "invalid",
          "Stock opencode lets no plugin withdraw a message: that needs the opencode-supervise binary. Nothing changed. Send another message that takes it back.",
        )
      const found = yield* work.survey(row.id)
      const inbox = yield* Effect.orElseSucceed(sessions.inbox(row.id), () => [])
      const item = inbox.find((each) => each.id === inboxID)
      if (!item) return undefined
      yield* SubagentAccess.takeOver(found.claimed.filter((each) => each.id === row.id))
      const excerpt = SubagentWork.inboxExcerpt(item)
      const metadata = { ...SubagentAccess.about(row), descendants: 0, queued: 1, inboxID, excerpt }
      yield* access.permit(actor, "subagent_cancel", SubagentAccess.agentOf(row), metadata)
      return yield* sessions.cancelInbox({ sessionID: row.id, inboxID: item.id }).pipe(
        Effect.as(item),
        Effect.orElseSucceed(() => undefined),
      )
    }),
  }
})
