export * as SubagentHold from "./hold.js"

import { Effect } from "effect"
import { Config } from "#host/config"
import { Session } from "#host/session"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentSettings } from "./settings.js"

/**
 * Keeps a run open while a child that was moved to the background goes on. The run would have been blocked on that
 * child, and `opencode run` exits when it ends, which would kill a child that was only slow. With `hold_parent`, the run
 * stays open for any descendant.
 */
export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const config = yield* Config.Service
  const registry = yield* RunRegistry.Service
  const moved = (sessionID: string) => registry.children(sessionID).filter((child) => child.moved)
  const linger = (sessionID: string, lingering: boolean) =>
    Effect.sync(() => registry.feed(sessionID, { type: "lingering", lingering }))

  return {
    /**
     * At the end of a turn, waits for new input or for those children to finish. Returns false if the run can end at
     * once.
     */
    wait: Effect.fnUntraced(function* (sessionID: Session.ID) {
      if (!RunTree.worksBelow(registry, sessionID) && moved(sessionID).length === 0) return false
      const { holdParent } = SubagentSettings.resolve(yield* config.entries())
      if (!holdParent && moved(sessionID).length === 0) return false
      const held = () => moved(sessionID).length > 0 || (holdParent && RunTree.worksBelow(registry, sessionID))
      const received = () => registry.get(sessionID)?.received.items
      const seen = received()
      if ((yield* Effect.orDie(sessions.inbox(sessionID))).length > 0) return true
      yield* linger(sessionID, true).pipe(
        Effect.andThen(registry.until(() => received() !== seen || !held())),
        Effect.ensuring(linger(sessionID, false)),
      )
      return true
    }),

    /**
     * Stops the moved children of an interrupted session, as the interrupt would have had they stayed in the
     * foreground.
     */
    abandon: Effect.fnUntraced(function* (sessionID: Session.ID) {
      const abandoned = RunState.abandonment(registry.get(sessionID))
      for (const child of moved(sessionID)) {
        registry.feed(child.id, abandoned)
        yield* sessions.interrupt(child.id)
      }
    }),
  }
})
