export * as Config from "./config.js"

import { Context, type Effect } from "effect"
import type { ConfigEntry } from "#api/powers"
import { locationNode } from "./app-node.js"

export interface Interface {
  /** From the lowest priority to the highest. */
  readonly entries: () => Effect.Effect<readonly ConfigEntry[]>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Config") {}

export const node = locationNode(Service)
