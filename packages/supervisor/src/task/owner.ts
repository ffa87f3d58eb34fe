export * as TaskOwner from "./owner.js"

import type { Session } from "@opencode/schema/session"
import { Cause, Deferred, Effect, Exit, Option } from "effect"
import { SubagentNotice } from "../delivery/notice.js"
import { SubagentOutbox } from "../delivery/outbox.js"
import { SubagentResults } from "../delivery/results.js"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentEvents } from "../run/events.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentRows } from "../store/rows.js"
import { TaskJournal } from "./journal.js"
import { Task } from "./task.js"

/** How long opencode has to begin a run for a prompt, before it is asked again. */
const START_WITHIN = "1 second"
/** A run that a shutdown cuts is resumed at the next start. So it is reported only if the server is still there then. */
const SHUTDOWN_TAKES = "5 seconds"
const UNSTARTED = { type: "unknown", message: "opencode did not start it." }

const EARLIER = (childID: string) => `The notice about ${childID} is of its earlier task, and not of your latest call.`

export interface Owned {
  readonly childID: Session.ID
  readonly parentID: Session.ID
  readonly taskID: number
  /** What a call that is blocked on the task is to return. */
  readonly answer: Deferred.Deferred<SubagentNotice.Notice>
}

/** Makes the function that takes one task from its launch to its parent's inbox. Each task has a fiber that runs it. */
export const make = Effect.gen(function* () {
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const outbox = yield* SubagentOutbox.Service
  const word = yield* SubagentResults.make
  /** The delivered tasks that have yet to leave the registry. */
  const leaving = new WeakSet<Task.Info>()

  const when = <A>({ childID, taskID }: Owned, find: (task: Task.Info) => A | false | undefined) =>
    registry.until(() => {
      const task = registry.get(childID)?.tasks.find(({ id }) => id === taskID)
      return task && find(task)
    }, childID)

  /** Sees to it that the task gets a run. opencode starts none if the store fails just then, and says nothing. */
  const start = Effect.fnUntraced(function* (owned: Owned) {
    const { childID } = owned
    const begun = when(owned, ({ phase }) => phase.type !== "starting")
    if (Option.isSome(yield* Effect.timeoutOption(begun, START_WITHIN))) return
    const again = Effect.gen(function* () {
      yield* host.session.wait(childID)
      yield* registry.until(() => RunState.wakeable(registry.get(childID)), childID)
      const exit = yield* Effect.exit(host.session.resume(childID))
      const error = Exit.isFailure(exit) && !Cause.hasInterrupts(exit.cause) && SubagentEvents.failure(exit.cause)
      yield* host.caughtUp
      registry.feed(childID, { type: "unstarted", error: error || UNSTARTED })
    })
    yield* Effect.raceFirst(begun, again)
  })

  /** Waits through all its runs and rescues. */
  const work = Effect.fnUntraced(function* (owned: Owned) {
    while (true) {
      const task = yield* when(owned, (each) => ["starting", "delivering"].includes(each.phase.type) && each)
      if (task.phase.type === "delivering") return { task, result: task.phase.result }
      yield* start(owned)
    }
  })

  /**
   * Waits for the parent's call to end. It has not `returned` the result if it was interrupted, or could not be stored.
   * It has `missed` it if the parent's turn goes on without it, and so may be over before a notice arrives.
   */
  const callEnds = Effect.fnUntraced(function* (parentID: Session.ID, callID: string, answer: Effect.Effect<unknown>) {
    const call = { returned: false, missed: false }
    const ended = registry.until((change) => {
      const input = change?.input
      if (input?.type === "call-ended" && input.id === callID) call.returned = input.returned
      call.missed = input?.type === "rescued" || (input?.type === "step-ended" && input.finished)
      call.missed ||= input?.type === "call-ended" && input.backgrounded === true
      return !registry.get(parentID)?.run?.calls.some(({ id }) => id === callID)
    }, parentID)
    yield* Effect.all([ended, answer], { concurrency: 2 })
    return call
  })

  /** A call that is about to prompt the child again awaits it too, but will return the result of the next task. */
  const blockedCall = ({ childID, parentID }: Owned, { route }: Task.Info) => {
    const { run } = registry.get(parentID) ?? {}
    if (route.type === "call") return run?.calls.find(({ id }) => id === route.callID)
    return route.type === "outside" && !run?.wrapped ? run?.calls.find(({ awaits }) => awaits === childID) : undefined
  }

  const wakes = Effect.fnUntraced(
    function* ({ childID, parentID }: Owned, { route }: Task.Info, result: Task.Result) {
      if (result.abandoned || route.type === "call") return false
      // Nobody resumed a parent that a crash cut off, and somebody else's cancel is no reason to.
      const parent =
        result.caller && !RunState.executes(registry.get(parentID)) ? yield* ledger.get(parentID) : undefined
      if (parent && SubagentRows.lastRun(parent).unfinished) return false
      return route.type === "notice" || (!result.aside && (yield* ledger.read(childID)).background === true)
    },
    (decide) => SubagentRetry.persist(decide),
  )

  return Effect.fnUntraced(function* (owned: Owned) {
    const { childID, parentID } = owned
    const began = registry.now().wall
    const { task, result } = yield* work(owned)
    const { ending, error } = result
    if (ending.reason === "crash") yield* Effect.sleep(SHUTDOWN_TAKES)
    if (result.unannounced && ending.reason !== "crash") {
      const end = error ?? (ending.reason === "completed" ? "succeeded" : "interrupted")
      yield* SubagentRetry.persist(host.session.close(childID, end))
    }

    // A task that leaves background work answers again when that ends, and that answer has to wake the parent too.
    const child = registry.get(childID)
    const goesOn = child !== undefined && (child.run !== undefined || RunTree.hasBackground(registry, child))
    const promisesMore = Task.isLaunched(task) && ["completed", "failed"].includes(ending.reason) && goesOn
    const callID = result.abandoned ? undefined : blockedCall(owned, task)?.id

    // The result is saved before anybody hears of it, and stays saved until the parent has it.
    const report = Effect.gen(function* () {
      const worded = result.tell || task.route.type === "call" ? yield* word(childID, parentID, result) : undefined
      const id = (task.route.type === "notice" && task.route.noticeID) || SubagentNotice.id(childID, result.key)
      const told = result.tell ? worded : undefined
      const kept = told ? { notice: told.notice, id, toolCallID: callID } : null
      yield* SessionObserver.guard(() => ledger.save(childID, TaskJournal.ended(task, result, kept, promisesMore)))
      if (!worded) return undefined
      // A call does not overtake the notice of an earlier task.
      yield* registry.until(() => registry.get(childID)?.tasks[0]?.id === task.id, childID)
      yield* Deferred.succeed(owned.answer, worded.notice)
      return told && { id, notice: told.notice, about: task.about ?? told.about }
    })
    const reported = yield* Effect.cached(report)
    const call = callID ? yield* callEnds(parentID, callID, reported) : undefined
    const message = yield* reported

    if (message && !call?.returned) {
      const wake = call?.missed || (yield* wakes(owned, task, result))
      const trouble = ["failed", "limit"].includes(ending.reason) ? ending.cause : undefined
      const theirs = yield* host.reported(childID, result.run?.id ?? began, SubagentOutbox.text(message))
      // A parent reads its inbox only after its calls have returned.
      const next = registry.get(parentID)?.run?.calls.some(({ id, awaits }) => awaits === childID && id !== callID)
      const outdated = next && ending.reason !== "completed" ? () => EARLIER(childID) : undefined
      if (!theirs) yield* outbox.send({ ...message, wake, trouble, outdated })
    }

    // A claim that the server's own end leaves behind keeps its owner, by which a later server knows that it is dead.
    leaving.add(task)
    const last = ending.reason !== "crash" && registry.get(childID)?.tasks.every((each) => leaving.has(each))
    yield* ledger.save(childID, { undelivered: { [result.key]: null }, owner: last ? null : undefined })
  })
})
