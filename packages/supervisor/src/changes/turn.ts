export * as ChangesTurn from "./turn.js"

import path from "node:path"
import type { Session } from "@opencode/schema/session"
import type { Revert } from "@opencode/schema/session-revert"
import { Effect, Fiber, FiberSet } from "effect"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRows } from "../store/rows.js"
import { Changes } from "./changes.js"
import { ChangesChoice } from "./choice.js"
import { ChangesControl } from "./control.js"
import { ChangesLog } from "./log.js"
import { ChangesMove, type Step } from "./move.js"
import { ChangesWatch } from "./watch.js"

/**
 * Follows opencode's undo and redo of a session's turns. opencode restores each file that changed during a step of
 * those turns, whoever changed it. So it misses what their children did later, and wipes what other children did then.
 */
export const register = Effect.gen(function* () {
  const control = yield* ChangesControl.make
  const ctx = yield* Host.Location
  const host = yield* Host.Service
  const observer = yield* SessionObserver.Service
  const family = yield* SubagentFamily.Service
  const ledger = yield* SubagentLedger.Service
  const changes = yield* Changes.Service
  const fork = yield* FiberSet.makeRuntime()
  /** By session, for as long as a redo is possible: the files that opencode restored, and what could not be undone. */
  const staged = new Map<string, { restored: ReadonlySet<string>; left: Map<SubagentRows.Row, string> }>()
  const working = new Map<string, Fiber.Fiber<unknown>>()

  const follow = Effect.fnUntraced(function* (sessionID: Session.ID, revert?: typeof Revert.Type) {
    const children = yield* ledger.children(sessionID)
    if (children.length === 0) return
    const message = revert && (yield* host.session.message({ sessionID, messageID: revert.messageID }))
    const since = message ? SubagentHistory.createdAt(message) : Infinity
    const launched = (row: SubagentRows.Row) =>
      SubagentRows.runs(row).find((run) => run.toolCallID && run.startedAt >= since)?.startedAt ?? Infinity
    const { root } = yield* Effect.promise(() => ChangesWatch.placeOf(ctx.location))
    const files = revert?.files?.map(({ file }) => path.join(root, file)) ?? []
    const restored = new Set([...files, ...(staged.get(sessionID)?.restored ?? [])])
    const left = new Map<SubagentRows.Row, string>()
    staged.set(sessionID, { restored: new Set(files), left })

    const undone = children.filter((row) => launched(row) < Infinity)
    yield* Effect.forEach(undone, (row) => Effect.ignore(control.halt({ by: "user" }, row)), {
      concurrency: "unbounded",
    })

    const moves = new Map<SubagentRows.Row, Step[]>()
    for (const row of children.toReversed()) {
      const steps = (yield* changes.steps(row.id)).flatMap((step): Step[] => {
        const { at, out } = step.edit
        const touched = restored.has(ChangesLog.fileOf(step.edit))
        if (out && out !== "turn") return []
        if (at >= launched(row)) return !out || touched ? [{ ...step, out: "turn" }] : []
        if (!touched || at < since) return out ? [step] : []
        if (!step.edit.shell) return [step]
        // A command of the undone turns may have made it, so it is not put back unasked.
        left.set(
          row,
          `${ChangesMove.named([step.edit.path])} changed while a command of this subagent ran, and went with the turn. Applying its changes brings that back.`,
        )
        return [{ ...step, out: "turn" }]
      })
      // Nobody has agreed to undo what may be a person's work, except in the files that opencode has taken back anyway.
      const unsure = ChangesChoice.doubtful(steps.filter(({ edit }) => !restored.has(ChangesLog.fileOf(edit))))
      if (unsure.length > 0)
        left.set(
          row,
          `${ChangesMove.named(unsure)} changed while its commands ran, perhaps by someone else, and stayed.`,
        )
      moves.set(
        row,
        steps.filter(({ edit }) => !unsure.includes(edit.path)),
      )
    }

    // Together, the edits of several children to one line come out in their order. If that fails, each goes alone.
    if (!(yield* Effect.isSuccess(changes.move(sessionID, [...moves.values()].flat(), restored))))
      for (const [row, steps] of moves)
        yield* Effect.catch(changes.move(row.id, steps, restored), (error) =>
          Effect.succeed(left.set(row, error.message)),
        )
    yield* report(sessionID, revert ? "undone" : "redone")
    if (!revert) staged.delete(sessionID)
  })

  const report = (sessionID: string, what: string) =>
    Effect.forEach(staged.get(sessionID)?.left ?? [], ([row, why]) =>
      control.tell(row, "changes", `A turn was ${what}, and this subagent's changes did not all follow. ${why}`),
    )

  const idle = (sessionID: string, fiber = working.get(sessionID)) =>
    fiber ? Effect.asVoid(Fiber.await(fiber)) : Effect.void

  /** opencode publishes nothing else for a session until a listener has returned, so the work goes on beside it. */
  const inTurn = (sessionID: string, work: () => Effect.Effect<unknown, unknown>) =>
    Effect.map(family.get(sessionID), (node) => {
      if (node?.location.directory !== ctx.location.directory) return
      const fiber = fork(Effect.andThen(idle(sessionID), SessionObserver.guard(work)))
      working.set(sessionID, fiber)
      fiber.addObserver(() => working.get(sessionID) === fiber && working.delete(sessionID))
    })

  yield* observer.each({
    "session.revert.staged": ({ data }) => inTurn(data.sessionID, () => follow(data.sessionID, data.revert)),
    "session.revert.cleared": ({ data }) => inTurn(data.sessionID, () => follow(data.sessionID)),
    // The commit has deleted the first report, with all else that came after the undone prompt.
    "session.revert.committed": ({ data }) =>
      inTurn(data.sessionID, () => Effect.map(report(data.sessionID, "undone"), () => staged.delete(data.sessionID))),
  })
  // The next turn must find the files as the undo leaves them.
  yield* ctx.session.hook("prompt", ({ sessionID }) => idle(sessionID))
})
