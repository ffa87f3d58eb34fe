export * as Turns from "./turns.js"

import { Context, Deferred, Effect, Layer } from "effect"
import type { Event, Resumption } from "#api/powers"
import { makeGlobalNode } from "#host/app-node"
import { Session } from "#host/session"
import { SessionExecution } from "#host/session-execution"

/** `wake` has a session read its inbox. `resume` has it ask its model even when the inbox is empty. */
export type WakeUp = "wake" | "resume"

interface Sleeper {
  readonly woken: Deferred.Deferred<WakeUp>
  readonly idle: boolean
}

interface Restart {
  readonly next: Effect.Effect<Resumption>
}

const make = () => {
  const turning = new Map<string, Deferred.Deferred<Restart>>()
  /** The busy sessions that have been woken. opencode calls their runner again as soon as it returns. */
  const pending = new Set<string>()
  const sleepers = new Map<string, Sleeper>()

  const rouse = (sessionID: string, wakeUp: WakeUp) => {
    const sleeper = sleepers.get(sessionID)
    sleepers.delete(sessionID)
    if (sleeper) Deferred.doneUnsafe(sleeper.woken, Effect.succeed(wakeUp))
  }

  return {
    pending,

    /** Waits beside a turn, until somebody has it restarted. */
    restarted: (sessionID: string): Effect.Effect<Restart> =>
      Effect.suspend(() => {
        const asked = Deferred.makeUnsafe<Restart>()
        turning.set(sessionID, asked)
        return Effect.ensuring(
          Deferred.await(asked),
          Effect.sync(() => turning.delete(sessionID)),
        )
      }),

    restart: (sessionID: string, next: Effect.Effect<Resumption>): Effect.Effect<void> =>
      Effect.suspend(() => {
        const asked = turning.get(sessionID)
        return asked ? Effect.asVoid(Deferred.succeed(asked, { next })) : Effect.void
      }),

    /** Waits inside a run for what would start one in an idle session. With `idle`, opencode takes it for one. */
    sleep: (sessionID: string, idle: boolean): Effect.Effect<WakeUp> =>
      Effect.suspend(() => {
        if (pending.has(sessionID)) return Effect.succeed("wake")
        const woken = Deferred.makeUnsafe<WakeUp>()
        sleepers.set(sessionID, { woken, idle })
        return Effect.ensuring(
          Deferred.await(woken),
          Effect.sync(() => sleepers.delete(sessionID)),
        )
      }),

    around: (execution: SessionExecution.Interface): SessionExecution.Interface => ({
      ...execution,
      // opencode asks this before an undo, a redo, a move and a diff. The list of busy sessions does not come from here.
      isActive: (sessionID) =>
        Effect.suspend(() => (sleepers.get(sessionID)?.idle ? Effect.succeed(false) : execution.isActive(sessionID))),
      wake: Effect.fnUntraced(function* (sessionID) {
        const busy = yield* execution.isActive(sessionID)
        yield* execution.wake(sessionID)
        if (busy) pending.add(sessionID)
        rouse(sessionID, "wake")
      }, Effect.uninterruptible),
      resume: (sessionID) =>
        Effect.suspend(() => {
          rouse(sessionID, "resume")
          return execution.resume(sessionID)
        }),
      interrupt: (sessionID, options) =>
        Effect.suspend(() => {
          pending.delete(sessionID)
          return execution.interrupt(sessionID, options)
        }),
    }),
  }
}

/**
 * Lets a turn be restarted, and a run that is kept open wait as an idle session does. The inbox cannot tell it when to go on, because some items
 * there wait for the next turn, such as the output of the user's own shell command.
 */
export class Service extends Context.Service<Service, ReturnType<typeof make>>()("@opencode/Turns") {}

export const node = makeGlobalNode({ service: Service, layer: Layer.sync(Service, make), deps: [] })

/** Wraps opencode's executions, through which every wake-up passes. */
export const executions = Layer.effect(
  SessionExecution.Service,
  Effect.zipWith(Service, SessionExecution.Service, (turns, execution) => turns.around(execution)),
)

type CutShort = Extract<Event, { type: "session.execution.failed" | "session.execution.interrupted" }>

/** A subagent's run has failed, or has ended because an ask was rejected. */
export const isCutShort = (event: Event): event is CutShort =>
  (event.type === "session.execution.failed" ||
    (event.type === "session.execution.interrupted" && event.data.reason === "shutdown")) &&
  event.metadata?.lineage !== undefined

/**
 * Input that joins a run leaves a wake-up behind. After such an end, that would start a run with nothing to do, and its
 * success would be stored as the outcome. It can be dropped only while the end is being published.
 */
export const dropIdleWakeUp = Effect.zipWith(Session.Service, SessionExecution.Service, (sessions, execution) =>
  Effect.fnUntraced(function* ({ data: { sessionID } }: CutShort) {
    const hasInput = Effect.map(
      Effect.orElseSucceed(sessions.inbox(sessionID), () => []),
      (items) => items.length > 0,
    )
    if (yield* hasInput) return
    yield* execution.interrupt(sessionID)
    if (yield* hasInput) yield* execution.wake(sessionID)
  }),
)
