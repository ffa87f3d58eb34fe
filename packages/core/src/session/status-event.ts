export * as SessionStatusPublisher from "./status-event.js"

import { Effect, Layer } from "effect"
import type { SessionStatus } from "#api/lineage"
import { Bus } from "#host/bus"
import { SessionStatusEvent } from "#host/session-status-event"
import { SessionLineage } from "./lineage.js"
import { SessionObserver } from "./observer.js"

/** Whether an event shows that the provider answers again. A failing attempt publishes `session.step.started` too. */
export const recovers = (event: Bus.Event): boolean =>
  event.type === "session.text.started" ||
  event.type === "session.reasoning.started" ||
  event.type === "session.tool.input.started" ||
  event.type === "session.step.ended"

/** The status that an event changes a session to, if it changes it. */
export function next(current: SessionStatus["type"], event: Bus.Event): SessionStatus | undefined {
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

export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const lineage = yield* SessionLineage.Service
    const outbox = yield* SessionObserver.outbox
    const working = new Map<string, SessionStatus["type"]>()

    const publish = Effect.fnUntraced(function* (sessionID: string, status: SessionStatus) {
      const node = yield* lineage.get(sessionID)
      if (!node || (node.deleted && status.type !== "idle")) return
      if (status.type === "idle") working.delete(sessionID)
      else working.set(sessionID, status.type)
      const ancestry = node.parentID && { parentID: node.parentID, rootSessionID: node.rootSessionID }
      outbox.push(() =>
        bus.publish(SessionStatusEvent.Status, { sessionID, status, ...ancestry }, { location: node.location }),
      )
    })

    yield* SessionObserver.listen(bus, (event) => {
      const sessionID = SessionLineage.subject(event.data, 0)
      if (sessionID === undefined) return Effect.void
      const status = next(working.get(sessionID) ?? "idle", event)
      const published = status ? publish(sessionID, status) : Effect.void
      // No status may follow the deletion.
      return event.type === "session.deleted" ? Effect.andThen(published, outbox.flush) : published
    })
  }),
)
