import { Effect, Layer } from "effect"
import { SessionLineage } from "./session/lineage"
import { SessionStatusPublisher } from "./session/status-event"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import { Session } from "#host/session"
import { SessionEvent } from "#host/session-event"
import { SessionProjector } from "#host/session-projector"
import type { Amendment } from "./graph"

const listen = (listener: (event: Bus.Event) => Effect.Effect<unknown>) =>
  Effect.flatMap(Bus.Service, (bus) =>
    Effect.acquireRelease(
      bus.listen((event) => Effect.asVoid(listener(event as Bus.Event))),
      (unsubscribe) => unsubscribe,
    ),
  )

/** In source the bus calls the lineage service. Here the first listener and the first projector do. */
const attached = Layer.effectDiscard(
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const lineage = yield* SessionLineage.Service
    yield* bus.project(SessionEvent.Deleted, ({ data }) =>
      Effect.ignoreCause(lineage.retain(data.sessionID), { log: true }),
    )
    // In place, because a listener cannot replace the event, and the bus routes it by its identity.
    yield* listen((event) =>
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
  deps: [Bus.node, Database.node],
})

const status = makeGlobalNode({
  name: "session-status",
  layer: Layer.effectDiscard(
    Effect.gen(function* () {
      const announce = yield* SessionStatusPublisher.make
      // As a listener, so that the last status comes before the deletion.
      yield* listen((event) => (event.type === "session.deleted" ? announce(event.data.sessionID, event) : Effect.void))
    }),
  ),
  deps: [Bus.node, SessionLineage.node],
})

export const amendments: readonly Amendment[] = [
  { node: SessionProjector.node, deps: [SessionLineage.node] },
  { node: Session.node, deps: [status] },
]
