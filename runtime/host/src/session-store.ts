export * as SessionStore from "./session-store.js"

import { Context, type Effect } from "effect"
import type { Session } from "./session.js"

export interface Interface {
  readonly release: (sessionID: Session.ID) => Effect.Effect<void>
  readonly releaseChildClaims: (except: readonly Session.ID[]) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SessionStore") {}
