export * as SessionStatusPublisher from "./status-event.js"

import { Cause, Effect, Layer, Semaphore, Stream } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { SessionEvent } from "#host/session-event"
import { SessionStatusEvent } from "#host/session-status-event"
import { SessionLineage } from "./lineage.js"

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

/** Publishes statuses for as long as the scope lives. It gives the function that handles one event. */
export const make = Effect.gen(function* () {
  const bus = yield* Bus.Service
  const lineage = yield* SessionLineage.Service
  const lock = yield* Semaphore.make(1)
  const working = new Map<string, SessionStatusEvent.Info["type"]>()

  const announce = Effect.fnUntraced(function* (sessionID: string, event: Bus.Event) {
    const status = next(working.get(sessionID) ?? "idle", event)
    const node = status && (yield* lineage.get(sessionID))
    if (!status || !node || (node.deleted && event.type !== "session.deleted")) return
    if (status.type === "idle") working.delete(sessionID)
    else working.set(sessionID, status.type)
    const ancestry = node.parentID && { parentID: node.parentID, rootSessionID: node.rootSessionID }
    const data = { sessionID: node.sessionID, status, ...ancestry }
    yield* bus.publish(SessionStatusEvent.Status, data, { location: node.location })
  }, Semaphore.withPermit(lock))

  // As a subscriber, so that a status follows its cause on the stream: a client has the error before the `idle`.
  yield* bus
    .subscribe([
      SessionEvent.Execution.Started,
      SessionEvent.Execution.Succeeded,
      SessionEvent.Execution.Failed,
      SessionEvent.Execution.Interrupted,
      SessionEvent.RetryScheduled,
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

export const node = makeGlobalNode({
  name: "session-status",
  layer: Layer.effectDiscard(make),
  deps: [Bus.node, SessionLineage.node],
})
