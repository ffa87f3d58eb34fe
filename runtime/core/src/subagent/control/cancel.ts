export * as SubagentCancel from "./cancel.js"

import { Effect } from "effect"
import { Session } from "#host/session"
import { RunEnding } from "../run/ending.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentAccess } from "./access.js"
import { refuse, type Actor } from "./actor.js"
import { SubagentStop } from "./stop.js"
import { SubagentWork } from "./work.js"

// opencode gives up a deletion when somebody else deletes a descendant first.
const REMOVALS = 20

export interface Stopped {
  readonly row: SubagentRows.Row
  readonly ended: SubagentWork.Work
  /** What could not be stopped or dropped. */
  readonly left: SubagentWork.Work
  /** What the actor should know about claims that were taken over. */
  readonly notes: readonly string[]
}

// What a person agrees to lose. A notice between two of the sessions is nobody's input.
const atStake = (work: SubagentWork.Work) =>
  [...work.sessions, ...work.queued.filter((item) => item.type === "user")].map(({ id }) => id)

/** The operations that destroy something, each behind its ask. */
export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const access = yield* SubagentAccess.make
  const work = yield* SubagentWork.make
  const stop = yield* SubagentStop.make

  const confirmed = Effect.fnUntraced(function* (
    actor: Actor,
    action: "subagent_cancel" | "subagent_remove",
    sessionID: string,
  ) {
    const row = yield* access.descendant(actor, sessionID)
    const why = action === "subagent_remove" && !actor.call ? RunEnding.REMOVED : undefined
    const approved = new Set<string>()
    // An answer covers what its ask named. If more has come since, ask again.
    while (true) {
      const found = yield* work.survey(row.id)
      if (found.sessions.length === 0) return yield* SubagentAccess.deleted(row.id)
      const notes = yield* SubagentAccess.takeOver(found.claimed)
      if (action === "subagent_cancel" && SubagentWork.isEmpty(found)) return { row, notes, ended: found, left: found }
      if (atStake(found).every((id) => approved.has(id)))
        return { row, notes, ...(yield* stop.subtree(actor, row.id, why)) }
      yield* access.permit(actor, action, SubagentAccess.agentOf(row), {
        ...SubagentAccess.about(row),
        descendants: found.sessions.length - 1,
        queued: found.queued.length,
        shells: found.shells.length,
        running: found.running.length + found.claimed.length,
      })
      for (const id of atStake(found)) approved.add(id)
    }
  })

  return {
    cancel: Effect.fn("SubagentControl.cancel")((actor: Actor, sessionID: string) =>
      Effect.map(confirmed(actor, "subagent_cancel", sessionID), (stopped): Stopped => stopped),
    ),

    remove: Effect.fn("SubagentControl.remove")(function* (actor: Actor, sessionID: string) {
      const stopped = yield* confirmed(actor, "subagent_remove", sessionID)
      const { id } = stopped.row
      yield* sessions.remove(id).pipe(
        Effect.catch((error) => (error.sessionID === id ? Effect.void : Effect.fail(error))),
        Effect.retry({ times: REMOVALS }),
        Effect.mapError(() =>
          refuse("invalid", `Subagent ${id} was stopped, but opencode could not delete it. Try again later.`),
        ),
        Effect.uninterruptible,
      )
      // A deletion takes runs, claims and inboxes with it.
      const removed: Stopped = { ...stopped, left: { ...stopped.left, running: [], claimed: [], queued: [] } }
      return removed
    }),

    /** Takes one message out of a subagent's inbox. Gives it, or undefined if it is not waiting there. */
    withdraw: Effect.fn("SubagentControl.withdraw")(function* (actor: Actor, sessionID: string, inboxID: string) {
      const row = yield* access.descendant(actor, sessionID)
      const found = yield* work.survey(row.id)
      const item = found.queued.find((each) => each.id === inboxID && each.sessionID === row.id)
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
