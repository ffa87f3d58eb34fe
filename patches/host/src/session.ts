export * as Session from "./session.js"

import type { Location } from "@opencode/schema/location"
import type { Model } from "@opencode/schema/model"
import type { Permission } from "@opencode/schema/permission"
import type { Session as SessionSchema } from "@opencode/schema/session"
import type { SessionInbox } from "@opencode/schema/session-inbox"
import type { SessionMessage } from "@opencode/schema/session-message"
import { Context, Data, type Effect } from "effect"
import { globalNode } from "./app-node.js"

export type ID = SessionSchema.ID
export type Info = SessionSchema.Info

export class NotFoundError extends Data.TaggedError("Session.NotFoundError")<{ sessionID: ID }> {}
export class MessageNotFoundError extends Data.TaggedError("Session.MessageNotFoundError")<{
  sessionID: ID
  messageID: SessionMessage.ID
}> {}
export class MessageDecodeError extends Data.TaggedError("Session.MessageDecodeError")<{
  sessionID: ID
  messageID: SessionMessage.ID
}> {}
export class ForkEmptyError extends Data.TaggedError("Session.ForkEmptyError")<{ sessionID: ID }> {}
export class AttachmentError extends Data.TaggedError("Session.AttachmentError") {}
export class SkillNotFoundError extends Data.TaggedError("Session.SkillNotFoundError") {}
export class InboxConflictError extends Data.TaggedError("Session.InboxConflictError") {}
export class PromptConflictError extends Data.TaggedError("Session.PromptConflictError") {}
export class SyntheticConflictError extends Data.TaggedError("Session.SyntheticConflictError") {}

/** The folder of the session is gone. */
type DirectoryNotFoundError = Error & { readonly _tag: "FileSystem.DirectoryNotFoundError" }

type ForkInput = {
  sessionID: ID
  before?: SessionMessage.ID
}

type InboxEdit = (input: {
  sessionID: ID
  inboxID: SessionMessage.ID
}) => Effect.Effect<void, NotFoundError | InboxConflictError>

export interface Interface {
  readonly get: (sessionID: ID) => Effect.Effect<Info, NotFoundError>
  readonly active: Effect.Effect<ReadonlySet<ID>>
  readonly create: (
    input: { title?: string } & ({ location: Location.Ref } | { parentID: ID }),
  ) => Effect.Effect<Info, NotFoundError>
  readonly fork: (input: ForkInput) => Effect.Effect<Info, NotFoundError | MessageNotFoundError | ForkEmptyError>
  readonly remove: (sessionID: ID) => Effect.Effect<void, NotFoundError>
  readonly rename: (input: { sessionID: ID; title: string }) => Effect.Effect<void, NotFoundError>
  readonly switchModel: (input: { sessionID: ID; model: Model.Ref }) => Effect.Effect<void, NotFoundError>
  readonly setPermissions: (input: {
    sessionID: ID
    permissions: Permission.Ruleset
  }) => Effect.Effect<void, NotFoundError>
  readonly messages: (input: {
    sessionID: ID
    limit?: number
    order?: "asc" | "desc"
    type?: SessionMessage.Info["type"]
    cursor?: { id: SessionMessage.ID; direction: "previous" | "next" }
  }) => Effect.Effect<SessionMessage.Info[], NotFoundError | MessageDecodeError>
  /** The same, with references in place of attachments. The web client and the desktop app ask for this. */
  readonly messagesWithRefs: Interface["messages"]
  readonly message: (input: {
    sessionID: ID
    messageID: SessionMessage.ID
  }) => Effect.Effect<SessionMessage.Info | undefined>
  readonly context: (sessionID: ID) => Effect.Effect<SessionMessage.Info[], NotFoundError | MessageDecodeError>
  readonly inbox: (sessionID: ID) => Effect.Effect<SessionInbox.Info[], NotFoundError>
  readonly cancelInbox: InboxEdit
  readonly steerInbox: InboxEdit
  readonly queueInbox: InboxEdit
  readonly prompt: (input: {
    sessionID: ID
    text: string
    delivery?: SessionInbox.Delivery
    metadata?: Record<string, unknown>
  }) => Effect.Effect<
    SessionInbox.Info,
    NotFoundError | PromptConflictError | AttachmentError | SkillNotFoundError | DirectoryNotFoundError
  >
  /** Admits a message once for each `id`, and wakes the session unless `resume` is false. */
  readonly synthetic: (input: {
    id?: SessionMessage.ID
    sessionID: ID
    text: string
    description?: string
    metadata?: Record<string, unknown>
    resume?: boolean
  }) => Effect.Effect<SessionInbox.Info, NotFoundError | SyntheticConflictError>
  readonly interrupt: (sessionID: ID) => Effect.Effect<boolean>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Session") {}

export const node = globalNode(Service)
