import { Effect, Layer } from "effect"
import { SessionLineage } from "#core/session/lineage"
import { SessionObserver } from "#core/session/observer"
import { SessionStatusPublisher } from "#core/session/status-event"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import { Session } from "#host/session"
import { SessionEvent } from "#host/session-event"
import { SessionProjector } from "#host/session-projector"
import type { Amendment } from "./graph"

/** In source the bus calls the lineage service. Here the first listener and the first projector do. */
const attached = Layer.effectDiscard(
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const observer = yield* SessionObserver.Service
    const lineage = yield* SessionLineage.Service
    yield* bus.project(SessionEvent.Deleted, (event) =>
      SessionObserver.guard(() => lineage.retain(event.data.sessionID)),
    )
    // In place, because a listener cannot replace the event, and the bus routes it by its identity.
    yield* observer.all((event) =>
      Effect.map(
        lineage.annotate(event),
        (copy) => copy === event || Object.assign(event, { metadata: copy.metadata }),
      ),
    )
  }),
)

// It is part of the service's own node, so that it comes before the listeners of all that depend on the service.
Object.assign(SessionLineage.node, {
  layer: Layer.provideMerge(attached, SessionLineage.layer),
  deps: [Bus.node, Database.node, SessionObserver.node],
})

const status = makeGlobalNode({
  name: "session-status",
  layer: Layer.effectDiscard(
    Effect.gen(function* () {
      const observer = yield* SessionObserver.Service
      const announce = yield* SessionStatusPublisher.make
      // As a listener, so that the last status comes before the deletion.
      yield* observer.each({ "session.deleted": (event) => announce(event.data.sessionID, event) })
    }),
  ),
  deps: [Bus.node, SessionLineage.node, SessionObserver.node],
})

export const amendments: readonly Amendment[] = [
  { node: SessionProjector.node, deps: [SessionLineage.node] },
  { node: Session.node, deps: [status] },
]
