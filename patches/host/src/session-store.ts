export * as SessionStore from "./session-store.js"

import { Context, type Effect } from "effect"
import { globalNode } from "./app-node.js"
import type { Session } from "./session.js"

export interface Interface {
  readonly get: (sessionID: Session.ID) => Effect.Effect<Session.Info | undefined>
  /** The most recently changed first. */
  readonly list: (filter: object) => Effect.Effect<Session.Info[]>
  /** Gives none for a session that does not exist. */
  readonly messages: Session.Interface["messages"]
  /** Marks a run as under way, so that the background service resumes it after a restart. */
  readonly claim: (sessionID: Session.ID) => Effect.Effect<void>
  readonly release: (sessionID: Session.ID) => Effect.Effect<void>
  readonly releaseChildClaims: (except: readonly Session.ID[]) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SessionStore") {}

export const node = globalNode(Service)
