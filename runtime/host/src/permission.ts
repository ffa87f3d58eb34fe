export * as Permission from "./permission.js"

import type { Agent } from "@opencode/schema/agent"
import type { Permission as PermissionSchema } from "@opencode/schema/permission"
import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"
import type { Session } from "./session.js"

interface Refusal {
  readonly _tag: "Permission.BlockedError" | "Permission.CorrectedError"
  readonly message: string
}

export interface Interface {
  /** An ask that is rejected without a message ends the run instead of failing. */
  readonly assert: (
    input: Omit<PermissionSchema.Request, "id" | "message"> & { readonly agent?: Agent.ID },
  ) => Effect.Effect<void, Refusal | Session.NotFoundError>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Permission") {}

export const node = locationNode(Service)
