export * as Permission from "./permission.js"

import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"
import type { Session } from "./session.js"

export interface Refusal {
  readonly _tag: "Permission.BlockedError" | "Permission.CorrectedError"
  readonly message: string
}

export interface Interface {
  /** An ask that is rejected without a message ends the run instead of failing. */
  readonly assert: (input: {
    action: string
    resources: readonly string[]
    save?: readonly string[]
    metadata?: Record<string, unknown>
    sessionID: Session.ID
    agent?: string
    source?: { type: "tool"; messageID: string; id: string }
  }) => Effect.Effect<void, Refusal | Session.NotFoundError>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Permission") {}

export const node = locationNode(Service)
