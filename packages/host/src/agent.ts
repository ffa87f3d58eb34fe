export * as Agent from "./agent.js"

import type { Agent as AgentSchema } from "@opencode/schema/agent"
import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"

export interface Interface {
  /** Without an ID, gives the default agent. */
  readonly resolve: (id?: string) => Effect.Effect<AgentSchema.Info | undefined>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Agent") {}

export const node = locationNode(Service)
