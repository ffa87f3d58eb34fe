export * as SessionExecution from "./session-execution.js"

import { Context, type Effect } from "effect"
import type { Session } from "./session.js"

export interface Interface {
  /** Waits through runs that follow each other without a pause. */
  readonly awaitIdle: (sessionID: Session.ID) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SessionExecution") {}
