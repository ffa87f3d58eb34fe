export * as SessionRunner from "./session-runner.js"

import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"
import type { Session } from "./session.js"

interface DrainInput {
  readonly sessionID: Session.ID
  readonly force: boolean
  /** If present, the runner takes up a turn that is under way, at this step. */
  readonly continuation?: { readonly step: number }
  readonly promotable?: "input" | "steer"
  readonly stepped?: boolean
}

/** One of opencode's own errors. A wrapper can pass it on, and cannot make one. */
export type RunError = Error & { readonly _tag: string; readonly own: never }

type Handover = Pick<DrainInput, "continuation"> & { readonly stepped?: true }

export type DrainResult =
  | { readonly _tag: "Complete" }
  | ({ readonly _tag: "Moved" } & Handover)
  | ({ readonly _tag: "Reloaded"; readonly force: boolean } & Handover)

export interface Interface {
  readonly drain: (input: DrainInput) => Effect.Effect<DrainResult, RunError>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SessionRunner") {}

export const node = locationNode(Service)
