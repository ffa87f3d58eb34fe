export * as Instance from "./instance.js"

import type { Session } from "@opencode/schema/session"
import { Context, type Effect } from "effect"
import { globalNode } from "./app-node.js"
import type { Flag } from "./flag.js"

export interface Interface {
  /** Gives an effect the services of a session's location, which may fail to start. */
  readonly provide: (
    session: Session.Info,
  ) => <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E | Error, Exclude<R, Flag.Service>>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Instance") {}

export const node = globalNode(Service)
