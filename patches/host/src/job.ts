export * as Job from "./job.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Context, type Effect } from "effect"
import { globalNode } from "./app-node.js"
import type { Session } from "./session.js"

export type Status = "running" | "completed" | "error" | "cancelled"

export type Recovery =
  | {
      readonly kind: "subagent"
      readonly parentSessionID: Session.ID
      readonly childSessionID: Session.ID
      readonly agent: string
      readonly description: string
    }
  | { readonly kind: "shell"; readonly sessionID: Session.ID; readonly shellID: string; readonly command: string }
  | { readonly kind: "image"; readonly sessionID: Session.ID; readonly path: string; readonly model: string }

export interface Info {
  readonly id: string
  readonly type: string
  readonly title?: string
  readonly status: Status
  readonly started_at: number
  readonly metadata?: Record<string, unknown>
  /** Set once the job is in the background. It becomes the ID of the message that reports its end. */
  readonly notificationID?: SessionMessage.ID
  readonly output?: string
  readonly error?: string
}

/** The stored row of a background job, kept until its end has been reported. */
export interface Background extends Pick<Info, "id" | "status" | "output" | "error"> {
  readonly notificationID: SessionMessage.ID
  readonly recovery: Recovery
}

export interface StartInput extends Pick<Info, "id" | "type" | "title" | "metadata" | "notificationID"> {
  readonly recovery?: Recovery
  readonly run: Effect.Effect<string, unknown>
}

export interface Interface {
  readonly get: (id: string) => Effect.Effect<Info | undefined>
  /** Joins a running job of the same ID. */
  readonly start: (input: StartInput) => Effect.Effect<Info>
  readonly wait: (input: { id: string; timeout?: number }) => Effect.Effect<{ info?: Info; timedOut: boolean }>
  readonly block: (input: {
    id: string
    sessionID: Session.ID
  }) => Effect.Effect<{ type: "finished" | "backgrounded"; info: Info } | undefined>
  readonly background: (id: string) => Effect.Effect<Info | undefined>
  readonly backgroundAll: (input: { sessionID: Session.ID }) => Effect.Effect<Info[]>
  readonly cancel: (id: string) => Effect.Effect<Info | undefined>
  readonly cancelSession: (sessionID: Session.ID) => Effect.Effect<Info[]>
  readonly pendingBackground: Effect.Effect<readonly Background[]>
  readonly runningBackground: Effect.Effect<readonly Recovery[]>
  readonly completeBackground: (notificationID: SessionMessage.ID) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Job") {}

export const node = globalNode(Service)
