export * as Model from "./model.js"

import type { Model as ModelSchema } from "@opencode/schema/model"
import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"

export interface Interface {
  /** The chat models that are enabled, of the providers that are connected and that the user's policies allow. */
  readonly available: () => Effect.Effect<readonly ModelSchema.Info[]>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Model") {}

export const node = locationNode(Service)
