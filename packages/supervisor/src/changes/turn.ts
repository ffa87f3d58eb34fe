export * as ChangesTurn from "./turn.js"

import path from "node:path"
import type { Session } from "@opencode/schema/session"
import type { Revert } from "@opencode/schema/session-revert"
import { Effect, Fiber, FiberSet, Schema } from "effect"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentFamily } from "../store/family.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentStorage } from "../store/storage.js"
import { Changes } from "./changes.js"
import { ChangesChoice } from "./choice.js"
import { ChangesControl } from "./control.js"
import { ChangesMove, type Step } from "./move.js"
import { ChangesRestored } from "./restored.js"
import { ChangesWatch } from "./watch.js"

/** An undo that can be redone. A redo takes these files back to the time of the first undo. */
const decodeStaged = SubagentStorage.decoder(Schema.Struct({ at: Schema.Finite, files: Schema.Array(Schema.String) }))

const keyOf = (sessionID: string) => `${sessionID}/staged`

interface Note {
  readonly row: SubagentRows.Row
  readonly why: string
}

const WHY = {
  unsure: "changed while its commands ran, perhaps by someone else, and stayed.",
  withheld: "changed while its commands ran, and went with the turn. Applying its changes brings that back.",
  conflict: "lacks its change, which conflicts with the file as it is now. That change is kept, and can be applied.",
}

const noteOf = (row: SubagentRows.Row, paths: readonly string[], kind: keyof typeof WHY): Note[] =>
  paths.length > 0 ? [{ row, why: `${ChangesMove.named(paths)} ${WHY[kind]}` }] : []

const leftOut = (steps: readonly Step[]) => steps.map((step): Step => ({ ...step, out: "left" }))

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
  const storage = yield* SubagentStorage.make
  /** By session, for as long as a redo is possible: why a child's changes did not all follow. */
  const left = new Map<string, Note[]>()
  const working = new Map<string, Fiber.Fiber<unknown>>()

  /** When the undone turns began, and the time that opencode has just taken each file back to. */
  const rewound = Effect.fnUntraced(function* (sessionID: Session.ID, at: number, revert?: typeof Revert.Type) {
    const key = keyOf(sessionID)
    const before = yield* Effect.flatMap(storage.get(key), decodeStaged)
    const restored = new Map(before?.files.map((file) => [file, { earliest: before.at, latest: before.at }]))
    const { root } = yield* Effect.promise(() => ChangesWatch.placeOf(ctx.location))
    const names = revert?.files?.map(({ file }) => file) ?? []
    const staged = names.map((name) => path.join(root, name))
    yield* Effect.ignore(changes.restored(new Set([...restored.keys(), ...staged])), { log: true })
    if (!revert) return { since: Infinity, restored }
    const { since, files } = yield* ChangesRestored.times(host.session, sessionID, revert.messageID)
    for (const name of names) restored.set(path.join(root, name), files.get(name) ?? { earliest: since, latest: at })
    yield* storage.put(key, { at: before?.at ?? at, files: staged })
    return { since, restored }
  })

  /** A child's edits go out together, newest child first. Others come in file by file, oldest child first. */
  const singly = Effect.fnUntraced(function* (plans: { row: SubagentRows.Row; going: Step[]; coming: Step[] }[]) {
    const notes: Note[] = []
    for (const { row, going } of plans)
      yield* Effect.catch(changes.move(row.id, going), ({ message }) =>
        Effect.succeed(notes.push({ row, why: message })),
      )
    for (const { row, coming } of plans.toReversed()) {
      const files = [...Map.groupBy(coming, ({ edit }) => edit.path).values()]
      const fit = (yield* Effect.filter(files, (steps) => Effect.isSuccess(changes.check(row.id, steps)))).flat()
      const moved = new Set((yield* Effect.isSuccess(changes.move(row.id, fit))) ? fit : [])
      const failed = coming.filter((step) => !moved.has(step))
      yield* changes.mark(leftOut(failed))
      notes.push(...noteOf(row, ChangesChoice.paths(failed), "conflict"))
    }
    return notes
  })

  const follow = Effect.fnUntraced(function* (sessionID: Session.ID, at: number, revert?: typeof Revert.Type) {
    const children = (yield* ledger.children(sessionID)).toReversed()
    if (children.length === 0) return yield* revert ? Effect.void : close(sessionID, "redone")
    const { since, restored } = yield* rewound(sessionID, at, revert)
    const launched = (row: SubagentRows.Row) => SubagentRows.launchedSince(row, since)
    const undone = children.filter((row) => launched(row) < Infinity)
    yield* Effect.forEach(undone, (row) => Effect.ignore(control.halt({ by: "user" }, row)), {
      concurrency: "unbounded",
    })

    const plans = yield* Effect.forEach(children, (row) =>
      Effect.map(changes.steps(row.id), (steps) => ({
        row,
        ...ChangesRestored.plan({ at, files: restored }, steps, launched(row)),
      })),
    )
    const notes = plans.flatMap(({ row, unsure, withheld }) => [
      ...noteOf(row, unsure, "unsure"),
      ...noteOf(row, ChangesChoice.paths(withheld), "withheld"),
    ])
    left.set(sessionID, notes)
    const marks = plans.flatMap((plan) => [...plan.marks, ...leftOut(plan.withheld)])
    yield* changes.mark(marks)

    // Together, the edits of several children to one line come out in their order. If that fails, each goes alone.
    const all = plans.flatMap(({ going, coming }) => [...going, ...coming])
    if (!(yield* Effect.isSuccess(changes.move(sessionID, all)))) notes.push(...(yield* singly(plans)))
    yield* changes.refreshAll(marks.map((step) => step.sessionID))
    yield* revert ? report(sessionID, "undone") : close(sessionID, "redone")
  })

  const report = (sessionID: string, what: string) =>
    Effect.forEach(
      Map.groupBy(left.get(sessionID) ?? [], ({ row }) => row),
      ([row, notes]) => {
        const why = notes.map((each) => each.why).join(" ")
        return control.tell(
          row,
          "changes",
          `A turn was ${what}, and this subagent's changes did not all follow. ${why}`,
        )
      },
    )

  /** No redo can follow, so what went with the turn now stays out until somebody applies it. */
  const close = Effect.fnUntraced(function* (sessionID: Session.ID, what: "undone" | "redone") {
    yield* storage.remove(keyOf(sessionID))
    for (const { id } of yield* ledger.children(sessionID)) {
      const gone = (yield* changes.steps(id)).filter(({ edit }) => edit.out === "turn")
      yield* changes.mark(gone.map((step) => ({ ...step, out: "undo" })))
    }
    yield* report(sessionID, what)
    left.delete(sessionID)
  })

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
    "session.revert.staged": ({ data, created }) =>
      inTurn(data.sessionID, () => follow(data.sessionID, created, data.revert)),
    "session.revert.cleared": ({ data, created }) => inTurn(data.sessionID, () => follow(data.sessionID, created)),
    // The commit has deleted the first report, with all else that came after the undone prompt.
    "session.revert.committed": ({ data }) => inTurn(data.sessionID, () => close(data.sessionID, "undone")),
  })
  // The next turn must find the files as the undo leaves them.
  yield* ctx.session.hook("prompt", ({ sessionID }) => idle(sessionID))
})
