export * as Config from "./config.js"

import { Context, type Effect } from "effect"
import type { ConfigEntry } from "#api/powers"
import { locationNode } from "./app-node.js"

export type Entries = readonly ConfigEntry[]

export interface Interface {
  /** From the lowest priority to the highest. */
  readonly entries: () => Effect.Effect<Entries>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Config") {}

export const node = locationNode(Service)
