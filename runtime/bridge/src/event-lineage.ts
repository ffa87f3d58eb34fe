import { SessionLineage } from "#core/session/lineage"
import { SessionStatusPublisher } from "#core/session/status-event"
import { Session } from "#host/session"
import { SessionProjector } from "#host/session-projector"
import { amend } from "./graph"

export const graph = amend([
  { node: SessionProjector.node, deps: [SessionLineage.node] },
  { node: Session.node, deps: [SessionStatusPublisher.node] },
])
