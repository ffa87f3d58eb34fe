export * as PluginHooks from "./plugin-hooks.js"

import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"

export interface Interface {
  /** Calls what the plugins of this location have registered under that name, and gives the event as they left it. */
  readonly trigger: <Event>(domain: "session", name: string, event: Event) => Effect.Effect<Event>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/PluginHooks") {}

export const node = locationNode(Service)
