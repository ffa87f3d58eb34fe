export * as SubagentTasks from "./tasks.js"

import { Context, Deferred, Effect, FiberSet, Layer } from "effect"
import type { SubagentNotice } from "../delivery/notice.js"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { TaskOwner } from "./owner.js"
import { Task } from "./task.js"

const BROKEN: SubagentNotice.Notice = {
  state: "error",
  text: "The subagent's run has ended, but a fault in its supervision kept its result from being read. Its work is in its transcript.",
}

/** What a call that waits for a task gets: its result, or word that it goes on in the background. */
export type Answer = { readonly notice: SubagentNotice.Notice } | Task.Background

const make = Effect.gen(function* () {
  const host = yield* Host.Service
  const observer = yield* SessionObserver.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const own = yield* TaskOwner.make
  const scope = yield* Effect.scope
  const fork = yield* FiberSet.makeRuntime()
  /** The latest task of each child. */
  const latest = new Map<string, TaskOwner.Owned>()
  const expected = new Map<string, Set<{ launch: Task.Launch; launched: Deferred.Deferred<TaskOwner.Owned> }>>()

  // A watcher must not feed, so what it starts begins in a turn of its own.
  const later = (work: () => Effect.Effect<unknown, unknown>) =>
    void fork(Effect.andThen(Effect.yieldNow, SessionObserver.guard(work)))

  /** A bug ends this task alone, as failed. Its result stays in the ledger for the next start. */
  const adopt = (owned: TaskOwner.Owned) => {
    latest.set(owned.childID, owned)
    later(() =>
      Effect.andThen(
        SessionObserver.guard(() => own(owned)),
        () => {
          if (latest.get(owned.childID) === owned) latest.delete(owned.childID)
          registry.feed(owned.childID, { type: "delivered", taskID: owned.taskID })
          return Deferred.succeed(owned.answer, BROKEN)
        },
      ),
    )
  }

  /** Stops the children that a parent's turn was waiting for, when that turn is over or goes on without them. */
  const abandon = (before: RunState.Info, { last, run }: RunState.Info) => {
    const ending = run?.id === before.run?.id ? undefined : last?.ending
    const interrupted = ending !== undefined && ["cancelled", "replaced", "limit"].includes(ending.reason)
    const byUser = interrupted && ending.cause !== "rejected"
    const left = registry
      .children(before.id)
      .filter((each) => Task.blocksParent(each) || (byUser && Task.isMoved(each)))
    if (left.length === 0 || ending?.reason === "crash") return
    const why = interrupted ? { by: ending.by ?? "user" } : { cause: "parent_failed" }
    const stop: Task.Stop = {
      ending: { reason: "cancelled", ...why },
      tell: !before.stop && before.life === "alive",
      abandoned: true,
    }
    for (const child of left) {
      const taskID = Task.open(child)?.id
      later(() => {
        if (taskID === undefined || Task.open(registry.get(child.id))?.id !== taskID) return Effect.void
        registry.feed(child.id, { type: "interrupting", stop })
        return host.session.interrupt(child.id)
      })
    }
  }

  registry.watch(({ before, info, input }) => {
    const { id: childID, parentID } = info
    if (parentID && info.serial > before.serial)
      for (const task of info.tasks.filter(({ id }) => id > before.serial))
        adopt({ childID, parentID, taskID: task.id, answer: Deferred.makeUnsafe() })
    const movedOn = input.type === "request" || input.type === "rescued" || info.run?.id !== before.run?.id
    if (before.run && movedOn) abandon(before, info)
  })

  const launch = Effect.fnUntraced(function* (launch: Task.Launch) {
    const { childID } = launch.about
    const info = yield* SubagentRetry.persist(registry.open(childID, { type: "launched", launch }))
    return Task.open(info) && latest.get(childID)
  })

  /** A launch in the background returns before its run is on record, so a restart has to find the task. */
  const keep = (childID: string) => {
    const starting = () => Task.open(registry.get(childID))?.phase.type === "starting"
    return ledger.save(childID, () => (starting() ? { background: true, starting: true } : {}))
  }

  /** A job of opencode's own does as well. */
  const keepUnlessJob = ({ about: { childID, parentID }, background, callID }: Task.Launch) => {
    const tool = registry.get(parentID)?.run?.calls.find(({ id }) => id === callID)?.name
    return !background || (tool === "subagent" && !host.lacks("notices")) ? Effect.void : keep(childID)
  }

  // Until the prompt is in the inbox, the end of a run is no answer to it.
  yield* observer.each({
    "session.inbox.enqueued": ({ data: { sessionID, item } }) => {
      const [first] = (item.type === "user" && expected.get(sessionID)) || []
      if (!first) return undefined
      expected.get(sessionID)?.delete(first)
      return Effect.flatMap(launch(first.launch), (owned) =>
        owned ? Effect.ensuring(keepUnlessJob(first.launch), Deferred.succeed(first.launched, owned)) : Effect.void,
      )
    },
  })

  const background = (childID: string, route: Omit<Task.Background, "type">): void =>
    void registry.feed(childID, { type: "backgrounded", route })

  yield* host.hook("background", ({ sessionID }) =>
    Effect.sync(() => {
      for (const child of registry.children(sessionID).filter(Task.blocksParent))
        background(child.id, { movedBy: "user" })
    }),
  )

  return {
    launch,
    background,
    keep,

    /**
     * Call this before prompting a child for its parent. The prompt then begins a task, or joins the one that is open.
     * It gives the effect that waits for that to happen.
     */
    expect: Effect.fnUntraced(function* (launch: Task.Launch) {
      const { childID } = launch.about
      const entry = { launch, launched: Deferred.makeUnsafe<TaskOwner.Owned>() }
      const all = expected.get(childID) ?? new Set()
      expected.set(childID, all.add(entry))
      yield* Effect.addFinalizer(() =>
        Effect.sync(
          () => (all.delete(entry), all.size === 0 && expected.get(childID) === all && expected.delete(childID)),
        ),
      )
      return Deferred.await(entry.launched)
    }),

    /** Waits as a foreground call does. If the caller is interrupted, the end of its turn stops the child. */
    answer: ({ childID, taskID, answer }: TaskOwner.Owned): Effect.Effect<Answer> =>
      Effect.raceFirst(
        Effect.map(Deferred.await(answer), (notice): Answer => ({ notice })),
        registry.until(() => {
          const route = registry.get(childID)?.tasks.find(({ id }) => id === taskID)?.route
          return route?.type === "notice" && route
        }, childID),
      ),

    /** Runs work that has to outlast the call that began it. */
    detach: <A, E>(work: Effect.Effect<A, E>) => Effect.forkIn(work, scope, { startImmediately: true }),
  }
})

export type Interface = Effect.Success<typeof make>

/** Gives each task its owner, and joins the calls of parents to the tasks that they launch. */
export class Service extends Context.Service<Service, Interface>()("@opencode/Supervisor/Tasks") {}

export const layer = Layer.effect(Service, make)
