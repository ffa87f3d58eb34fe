export * as Permission from "./permission.js"

import type { Agent } from "@opencode/schema/agent"
import type { Permission as PermissionSchema } from "@opencode/schema/permission"
import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"
import type { Session } from "./session.js"

export type Request = PermissionSchema.Request

export const Event = { Replied: { type: "permission.replied" } as typeof PermissionSchema.Event.Replied }

interface Refusal {
  readonly _tag: "Permission.BlockedError" | "Permission.CorrectedError"
  readonly message: string
}

export interface Interface {
  /** An ask that is rejected without a message ends the run instead of failing. */
  readonly assert: (
    input: Omit<PermissionSchema.Request, "id" | "message"> & { readonly agent?: Agent.ID },
  ) => Effect.Effect<void, Refusal | Session.NotFoundError>
  readonly get: (id: Request["id"]) => Effect.Effect<Request | undefined>
  readonly forSession: (sessionID: Session.ID) => Effect.Effect<ReadonlyArray<Request>>
  readonly list: () => Effect.Effect<ReadonlyArray<Request>>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Permission") {}

export const node = locationNode(Service)
