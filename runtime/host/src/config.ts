export * as Config from "./config.js"

import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"

interface Info {
  readonly providers?: Readonly<Record<string, { readonly settings?: Readonly<Record<string, unknown>> }>>
  readonly experimental?: {
    readonly subagent_depth?: number
    readonly subagent_stall_timeout?: unknown
    readonly subagent_supervision?: unknown
  }
}

/** Upstream has this name in its schema package, from where the export imports it. */
export type Entry = { readonly type: "document"; readonly info: Info } | { readonly type: "directory" }

export interface Interface {
  /** From the lowest priority to the highest. */
  readonly entries: () => Effect.Effect<readonly Entry[]>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Config") {}

export const node = locationNode(Service)
