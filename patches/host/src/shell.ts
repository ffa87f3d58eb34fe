export * as Shell from "./shell.js"

import type { Shell as ShellSchema } from "@opencode/schema/shell"
import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"

export interface Interface {
  /** The running shells of this location. */
  readonly list: () => Effect.Effect<ShellSchema.Info[]>
  /** A shell of this location, also for a while after it has ended. */
  readonly get: (id: ShellSchema.ID) => Effect.Effect<ShellSchema.Info, { readonly _tag: "Shell.NotFoundError" }>
  readonly remove: (id: ShellSchema.ID) => Effect.Effect<void, { readonly _tag: "Shell.NotFoundError" }>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Shell") {}

export const node = locationNode(Service)
