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
import { ChangesLog } from "./log.js"
import { ChangesMove, type Step } from "./move.js"
import { ChangesRestored } from "./restored.js"
import { ChangesWatch } from "./watch.js"

/** An undo that can be redone. A redo takes these files back to the time of the first undo. */
const decodeStaged = SubagentStorage.decoder(Schema.Struct({ at: Schema.Finite, files: Schema.Array(Schema.String) }))

const unplaced = (steps: readonly Step[]) =>
  `Its change to ${ChangesMove.named(ChangesChoice.paths(steps))} conflicts with the file as it is now, and is not in that. It is kept, and can be applied.`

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
  const left = new Map<string, { row: SubagentRows.Row; why: string }[]>()
  const working = new Map<string, Fiber.Fiber<unknown>>()

  /** When the undone turns began, and the time that opencode has just taken each file back to. */
  const rewound = Effect.fnUntraced(function* (sessionID: Session.ID, at: number, revert?: typeof Revert.Type) {
    const key = `${sessionID}/staged`
    const before = yield* Effect.flatMap(storage.get(key), decodeStaged)
    const restored = new Map(before?.files.map((file) => [file, before.at]))
    if (!revert) return yield* Effect.as(storage.remove(key), { since: Infinity, restored })
    const { root } = yield* Effect.promise(() => ChangesWatch.placeOf(ctx.location))
    const { since, files } = yield* ChangesRestored.times(host.session, sessionID, revert.messageID)
    const names = revert.files?.map(({ file }) => file) ?? []
    for (const name of names) restored.set(path.join(root, name), files.get(name) ?? since)
    yield* storage.put(key, { at: before?.at ?? at, files: names.map((name) => path.join(root, name)) })
    return { since, restored }
  })

  const follow = Effect.fnUntraced(function* (sessionID: Session.ID, at: number, revert?: typeof Revert.Type) {
    const children = (yield* ledger.children(sessionID)).toReversed()
    if (children.length === 0) return
    const { since, restored } = yield* rewound(sessionID, at, revert)
    const timeOf = ({ edit }: Step) => restored.get(ChangesLog.fileOf(edit))
    const launched = (row: SubagentRows.Row) =>
      SubagentRows.runs(row).find((run) => run.toolCallID && run.startedAt >= since)?.startedAt ?? Infinity
    const undone = children.filter((row) => launched(row) < Infinity)
    yield* Effect.forEach(undone, (row) => Effect.ignore(control.halt({ by: "user" }, row)), {
      concurrency: "unbounded",
    })

    const notes: { row: SubagentRows.Row; why: string }[] = []
    left.set(sessionID, notes)
    const note = (row: SubagentRows.Row, paths: readonly string[], why: string) =>
      void (paths.length > 0 && notes.push({ row, why: `${ChangesMove.named([...new Set(paths)])} ${why}` }))
    const moves: { row: SubagentRows.Row; steps: Step[] }[] = []
    const marks: Step[] = []
    for (const row of children) {
      const [going, coming, withheld]: [Step[], Step[], string[]] = [[], [], []]
      const from = launched(row)
      for (const step of yield* changes.steps(row.id)) {
        const [{ edit }, time] = [step, timeOf(step)]
        const present = time === undefined ? !edit.out : ChangesLog.wasIn(edit, time)
        const wiped = time !== undefined && edit.at >= time
        // First the log has to say what opencode has made of the file.
        if (present === !!edit.out) marks.push(present ? step : { ...step, out: revert || wiped ? "turn" : "undo" })
        if (edit.at >= from) {
          if (present) going.push({ ...step, out: "turn" })
        } else if (time === undefined ? edit.out === "turn" : wiped && (edit.out ?? "turn") === "turn") {
          // A command of the undone turns may have made it, so it is not put back unasked.
          if (wiped && edit.shell) withheld.push(edit.path)
          else coming.push(step)
        }
      }
      // Nobody has agreed to undo what may be a person's work, except in the files that opencode has taken back anyway.
      const unsure = ChangesChoice.doubtful(going.filter((step) => timeOf(step) === undefined))
      note(row, unsure, "changed while its commands ran, perhaps by someone else, and stayed.")
      note(
        row,
        withheld,
        "changed while its commands ran, and went with the turn. Applying its changes brings that back.",
      )
      moves.push({ row, steps: going.filter(({ edit }) => !unsure.includes(edit.path)) })
      for (const steps of Map.groupBy(coming, ({ edit }) => edit.path).values()) moves.push({ row, steps })
    }
    yield* changes.mark(marks)

    // Together, the edits of several children to one line come out in their order. If that fails, each goes alone.
    if (
      !(yield* Effect.isSuccess(
        changes.move(
          sessionID,
          moves.flatMap(({ steps }) => steps),
        ),
      ))
    )
      for (const { row, steps } of moves)
        yield* Effect.catch(changes.move(row.id, steps), ({ message }) =>
          Effect.sync(() => notes.push({ row, why: steps[0]?.out ? message : unplaced(steps) })),
        )
    yield* changes.refreshAll(marks.map((step) => step.sessionID))
    yield* report(sessionID, revert ? "undone" : "redone")
    if (!revert) left.delete(sessionID)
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
  const commit = Effect.fnUntraced(function* (sessionID: Session.ID) {
    yield* storage.remove(`${sessionID}/staged`)
    for (const { id } of yield* ledger.children(sessionID)) {
      const gone = (yield* changes.steps(id)).filter(({ edit }) => edit.out === "turn")
      yield* changes.mark(gone.map((step) => ({ ...step, out: "undo" })))
    }
    // The commit has deleted the first report, with all else that came after the undone prompt.
    yield* report(sessionID, "undone")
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
    "session.revert.committed": ({ data }) => inTurn(data.sessionID, () => commit(data.sessionID)),
  })
  // The next turn must find the files as the undo leaves them.
  yield* ctx.session.hook("prompt", ({ sessionID }) => idle(sessionID))
})
