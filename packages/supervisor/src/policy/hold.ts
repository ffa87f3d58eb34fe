export * as SubagentHold from "./hold.js"

import { Effect } from "effect"
import { Host } from "../host/host.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { Task } from "../task/task.js"
import { SubagentSettings } from "./settings.js"

/** `opencode acp` starts a server of its own, and names itself to that. An editor takes no prompt during a turn. */
const servesEditor = () => process.env.OPENCODE_CLIENT === "acp"

/**
 * Keeps a run open after its turn while its descendants work, so that a client which follows only that run does not
 * show it as done. Without `hold_parent` the run stays open only for a child that an alert moved to the background,
 * on which it would have been blocked.
 */
export const register = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const registry = yield* RunRegistry.Service

  const hold = Effect.fnUntraced(function* (
    sessionID: string,
    keepers: () => RunState.Info[],
    keeps: (id: string) => boolean,
  ) {
    yield* Effect.acquireRelease(
      Effect.sync(() => registry.note(sessionID, { held: true })),
      () => Effect.sync(() => registry.note(sessionID, { held: false })),
    )
    // It watches one at a time, so a change costs the same in any tree.
    for (let found = keepers(); found.length > 0; found = keepers())
      for (const { id } of found) yield* registry.until(() => !keeps(id), id)
  }, Effect.scoped)

  yield* ctx.session.hook(
    "experimental.hold",
    Effect.fnUntraced(function* (event) {
      const { sessionID } = event
      const root = registry.note(sessionID, { exit: {} })?.parentID === undefined
      if (!RunTree.worksBelow(registry, sessionID) || (root && servesEditor())) return
      // A held subagent would keep open the turn that waits for it.
      const all = SubagentSettings.resolve(yield* ctx.config.entries()).holdParent && !servesEditor()
      const keeps = (id: string) => {
        const info = registry.get(id)
        return info !== undefined && (all ? RunState.working(info) : Task.isMoved(info) && info.parentID === sessionID)
      }
      const keepers = () => RunTree.below(registry, sessionID).filter(({ id }) => keeps(id))
      if (keepers().length === 0) return
      // A root has nothing to resume after a restart, unless a shutdown takes a moved child from it.
      const unclaimed = root && !registry.children(sessionID).some(Task.isMoved)
      event.hold = { until: hold(sessionID, keepers, keeps), idle: root, unclaimed }
    }),
  )
})
