export * as Plugin from "./plugin.js"

import { Context, type Effect } from "effect"

export interface Interface {
  readonly list: () => Effect.Effect<readonly object[]>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Plugin") {}
