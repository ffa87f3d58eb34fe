export * as SessionModelRequest from "./session-model-request.js"

import type { AnyRoute, HttpMiddleware } from "@opencode/ai/route"
import type { SessionHooks, SessionRequest } from "@opencode/plugin/effect/session"
import type { Model } from "@opencode/schema/model"
import { Context, type Effect } from "effect"
import { locationNode } from "./app-node.js"
import type { Session } from "./session.js"

// 2.2.5 exports this type from `@opencode/ai`, and 2.3.0 from `@opencode/ai/effect`. Both have it in a route.
type LLMRequest = Parameters<AnyRoute["prepareTransport"]>[1]

export interface Input {
  readonly session: Session.Info
  readonly model: { readonly model: LLMRequest["model"]; readonly ref: Model.Ref }
  readonly messages: SessionRequest["messages"]
}

export interface Prepared<Event = SessionRequest> {
  /** What the plugins' hooks made of the request. Its type differs for each kind. */
  readonly event: Event
  readonly request: LLMRequest
  readonly options: { readonly http?: HttpMiddleware }
  /** Runs the plugins' `retry` hooks. */
  readonly retry: (event: SessionHooks["retry"]) => Effect.Effect<void>
}

export interface Interface {
  readonly primary: (input: Input) => Effect.Effect<Prepared<SessionHooks["context"]>>
  readonly compaction: (input: Input) => Effect.Effect<Prepared<SessionHooks["compaction"]>>
  readonly generate: (input: Input) => Effect.Effect<Prepared<SessionHooks["generate"]>>
  readonly title: (input: Input) => Effect.Effect<Prepared<SessionHooks["title"]>>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SessionModelRequest") {}

export const node = locationNode(Service)
