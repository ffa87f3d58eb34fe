export * as Shell from "./shell.js"

import type { Shell as ShellSchema } from "@opencode/schema/shell"
import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"

export interface Interface {
  /** The running shells of this location. */
  readonly list: () => Effect.Effect<ShellSchema.Info[]>
  readonly remove: (id: ShellSchema.ID) => Effect.Effect<void, { readonly _tag: "Shell.NotFoundError" }>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Shell") {}

export const node = locationNode(Service)
