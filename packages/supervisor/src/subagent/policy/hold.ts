export * as SubagentHold from "./hold.js"

import { Effect } from "effect"
import { Config } from "#host/config"
import { Session } from "#host/session"
import { SessionStore } from "#host/session-store"
import { SessionObserver } from "../../session/observer.js"
import { SubagentWakeUps } from "../adapter/wake-ups.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentSettings } from "./settings.js"

/** `opencode acp` starts a server of its own, and names itself to that. An editor takes no prompt during a turn. */
const servesEditor = () => process.env.OPENCODE_CLIENT === "acp"

/**
 * Keeps a run open after its turn while its descendants work, so that a client which follows only that run does not
 * show it as done. Without `hold_parent` the run stays open only for a child that an alert moved to the background,
 * on which it would have been blocked.
 */
export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const store = yield* SessionStore.Service
  const config = yield* Config.Service
  const registry = yield* RunRegistry.Service
  const wakeUps = yield* SubagentWakeUps.Service
  const moved = (sessionID: string) => registry.children(sessionID).filter((child) => child.moved)
  const linger = (sessionID: string, lingering: boolean) =>
    Effect.sync(() => registry.feed(sessionID, { type: "lingering", lingering }))

  /** Waits until none of them keeps the run open. It watches one at a time, so a change costs the same in any tree. */
  const outlast = Effect.fnUntraced(function* (keepers: () => RunState.Info[], keeps: (id: string) => boolean) {
    for (let found = keepers(); found.length > 0; found = keepers())
      for (const { id } of found) yield* registry.until(() => !keeps(id))
  })

  /** A root that has ended its turn has nothing to resume after a restart, so it has no claim while it waits. */
  const unclaimed = <A>(sessionID: Session.ID, wait: Effect.Effect<A>) =>
    SessionObserver.guard(() => store.release(sessionID)).pipe(
      Effect.andThen(wait),
      Effect.tap(() => SessionObserver.guard(() => store.claim(sessionID))),
    )

  return {
    /** At the end of a turn, waits until the session is woken, or until nothing keeps its run open. */
    wait: Effect.fnUntraced(function* (sessionID: Session.ID) {
      if (wakeUps.pending.has(sessionID)) return undefined
      if (!RunTree.worksBelow(registry, sessionID) && moved(sessionID).length === 0) return undefined
      const root = registry.get(sessionID)?.parentID === undefined
      if (root && servesEditor()) return undefined
      // A held subagent would keep open the turn that waits for it.
      const all = SubagentSettings.resolve(yield* config.entries()).holdParent && !servesEditor()
      const keeps = (id: string) => {
        const info = registry.get(id)
        return info !== undefined && ((info.moved && info.parentID === sessionID) || (all && RunState.working(info)))
      }
      const keepers = () => RunTree.below(registry, sessionID).filter(({ id }) => keeps(id))
      if (keepers().length === 0) return undefined

      const over = linger(sessionID, true).pipe(Effect.andThen(outlast(keepers, keeps)), Effect.as(undefined))
      const wait = Effect.ensuring(Effect.raceFirst(wakeUps.sleep(sessionID, root), over), linger(sessionID, false))
      // A shutdown takes a moved child with it, as it does one in the foreground, and the root must then go on.
      return yield* root && moved(sessionID).length === 0 ? unclaimed(sessionID, wait) : wait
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
