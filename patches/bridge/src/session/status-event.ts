export * as SessionStatusPublisher from "./status-event.js"

import type { Location } from "@opencode/schema/location"
import type { Session } from "@opencode/schema/session"
import { Cause, Effect, Layer, Semaphore, Stream } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Flag } from "#host/flag"
import { Instance } from "#host/instance"
import { SessionEvent } from "#host/session-event"
import { SessionStatusEvent } from "#host/session-status-event"
import { SessionStore } from "#host/session-store"

// A failing attempt publishes `session.step.started` too, so that is not among them.
const RECOVERIES = [
  SessionEvent.Text.Started,
  SessionEvent.Reasoning.Started,
  SessionEvent.Tool.Input.Started,
  SessionEvent.Step.Ended,
  SessionEvent.Compaction.Started,
] as const

const recovers = (event: Bus.Event) => RECOVERIES.some(({ type }) => type === event.type)

/** The status that an event changes a session to, if it changes it. */
export function next(current: SessionStatusEvent.Info["type"], event: Bus.Event): SessionStatusEvent.Info | undefined {
  switch (event.type) {
    case "session.execution.started":
      return current === "busy" ? undefined : { type: "busy" }
    case "session.retry.scheduled":
      return { type: "retry", attempt: event.data.attempt, message: event.data.error.message, next: event.data.at }
    case "session.execution.succeeded":
    case "session.execution.failed":
    case "session.execution.interrupted":
    case "session.deleted":
      return current === "idle" ? undefined : { type: "idle" }
    default:
      return current === "retry" && recovers(event) ? { type: "busy" } : undefined
  }
}

interface Run {
  readonly status: SessionStatusEvent.Info["type"]
  readonly location: Location.Ref
  readonly ancestry?: { readonly parentID: Session.ID; readonly rootSessionID: Session.ID }
}

/** Publishes statuses for as long as the scope lives. It gives the function that handles one event. */
export const make = Effect.fnUntraced(function* (enabled: (session: Session.Info) => Effect.Effect<boolean>) {
  const bus = yield* Bus.Service
  const store = yield* SessionStore.Service
  const lock = yield* Semaphore.make(1)
  const runs = new Map<Session.ID, Run>()

  const rootOf = Effect.fnUntraced(function* (sessionID: Session.ID): Effect.fn.Return<Session.ID> {
    const { parentID } = (runs.has(sessionID) ? runs.get(sessionID)?.ancestry : yield* store.get(sessionID)) ?? {}
    return parentID ? yield* rootOf(parentID) : sessionID
  })

  // Read once, so that a run that was announced also gets its `idle` if the flag goes off or the session is deleted.
  const open = Effect.fnUntraced(function* (sessionID: Session.ID): Effect.fn.Return<Run | undefined> {
    const session = yield* store.get(sessionID)
    if (!session || !(yield* enabled(session))) return undefined
    const ancestry = session.parentID && { parentID: session.parentID, rootSessionID: yield* rootOf(session.parentID) }
    return { status: "idle", location: session.location, ancestry }
  })

  const announce = Effect.fnUntraced(function* (sessionID: Session.ID, event: Bus.Event) {
    const known = runs.get(sessionID)
    if (known && event.type === "session.moved") runs.set(sessionID, { ...known, location: event.data.location })
    const status = next(known?.status ?? "idle", event)
    const run = status && (known ?? (yield* open(sessionID)))
    if (!status || !run) return
    if (status.type === "idle") runs.delete(sessionID)
    else runs.set(sessionID, { ...run, status: status.type })
    yield* bus.publish(SessionStatusEvent.Status, { sessionID, status, ...run.ancestry }, { location: run.location })
  }, Semaphore.withPermit(lock))

  // As a subscriber, so that a status follows its cause on the stream: a client has the error before the `idle`.
  yield* bus
    .subscribe([
      SessionEvent.Execution.Started,
      SessionEvent.Execution.Succeeded,
      SessionEvent.Execution.Failed,
      SessionEvent.Execution.Interrupted,
      SessionEvent.RetryScheduled,
      SessionEvent.Moved,
      SessionEvent.Deleted,
      ...RECOVERIES,
    ])
    .pipe(
      Stream.runForEach((event) =>
        announce(event.data.sessionID, event).pipe(
          Effect.catchDefect((defect) => Effect.logError("Failed to publish session status", Cause.die(defect))),
        ),
      ),
      Effect.forkScoped({ startImmediately: true }),
    )
  return announce
})

const flagged = Effect.gen(function* () {
  const instances = yield* Instance.Service
  // A location that cannot start has no flags. Its run reports the failure.
  yield* make((session) =>
    Flag.enabled("session_status").pipe(
      instances.provide(session),
      Effect.catchCause(() => Effect.succeed(false)),
    ),
  )
})

export const node = makeGlobalNode({
  name: "session-status",
  layer: Layer.effectDiscard(flagged),
  deps: [Bus.node, Instance.node, SessionStore.node],
})
