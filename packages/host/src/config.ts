export * as Config from "./config.js"

import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"
import type { Entry } from "./config-entry.js"

/** Upstream has this name only in its schema package. */
export type { Entry }

export interface Interface {
  /** From the lowest priority to the highest. */
  readonly entries: () => Effect.Effect<readonly Entry[]>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Config") {}

export const node = locationNode(Service)
