export * as SessionExecution from "./session-execution.js"

import { Context, type Effect } from "effect"
import { globalNode } from "./app-node.js"
import type { Session } from "./session.js"
import type { SessionRunner } from "./session-runner.js"

export interface Interface {
  readonly isActive: (sessionID: Session.ID) => Effect.Effect<boolean>
  /** Joins the current run, or starts one even when there is no input. */
  readonly resume: (sessionID: Session.ID) => Effect.Effect<void, SessionRunner.RunError>
  /** Waits through runs that follow each other without a pause. */
  readonly awaitIdle: (sessionID: Session.ID) => Effect.Effect<void>
  /** Starts a run, or has one follow the current run. */
  readonly wake: (sessionID: Session.ID) => Effect.Effect<void>
  /**
   * Stops the current run, and drops the one that was to follow. While a run's end is being published, it does only the
   * latter.
   */
  readonly interrupt: (sessionID: Session.ID, options?: { readonly resume?: boolean }) => Effect.Effect<boolean>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SessionExecution") {}

export const node = globalNode(Service)
