export * as Flag from "./flag.js"

import { Context, Effect } from "effect"
import type { Config } from "./config.js"

// Only `dev` has this service. Our binary runs nothing that needs it.
export type Key = "session_status" | "subagent_tools"

export interface Interface {
  readonly resolve: (entries: Config.Entries) => Record<Key, { readonly enabled: boolean }>
  readonly enabled: (key: Key) => Effect.Effect<boolean>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Flag") {}

export const enabled = (key: Key) => Effect.flatMap(Service, (flags) => flags.enabled(key))
