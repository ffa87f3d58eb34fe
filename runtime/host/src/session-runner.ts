export * as SessionRunner from "./session-runner.js"

import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"
import type { Session } from "./session.js"

export interface DrainInput {
  readonly sessionID: Session.ID
  readonly force: boolean
  /** It takes up a turn that is under way, at this step. */
  readonly continuation?: { readonly step: number }
  readonly promotable?: "input" | "steer"
}

export interface Interface {
  readonly drain: (input: DrainInput) => Effect.Effect<{ readonly _tag: "Complete" | "Moved" | "Reloaded" }, unknown>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SessionRunner") {}

export const node = locationNode(Service)
