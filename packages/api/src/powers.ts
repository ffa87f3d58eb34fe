// What our patches add to opencode's plugin API. Nothing here knows of supervision, so any plugin could use it. On stock
// opencode, the supervisor's `host` folder makes up as much of it as stock's own API allows.

import type { AnyRoute } from "@opencode/ai/route"
import type { Context, Plugin } from "@opencode/plugin/effect/plugin"
import type { EventManifest } from "@opencode/schema/event-manifest"
import type { Location } from "@opencode/schema/location"
import type { Model } from "@opencode/schema/model"
import type { Permission } from "@opencode/schema/permission"
import type { Session } from "@opencode/schema/session"
import type { SessionInbox } from "@opencode/schema/session-inbox"
import type { SessionMessage } from "@opencode/schema/session-message"
import type { Shell } from "@opencode/schema/shell"
import type { Cause, Effect, Scope } from "effect"

export type Event = EventManifest.ServerEvent

type Failure<Tag extends string, Fields = object> = Error & { readonly _tag: Tag } & Fields
export type NotFound = Failure<"Session.NotFoundError", { readonly sessionID: Session.ID }>
export type Undecodable = Failure<"Session.MessageDecodeError", { readonly messageID: SessionMessage.ID }>

export interface Note {
  readonly text: string
  readonly description?: string
}

export interface Synthetic extends Note {
  /** A message is admitted once for each ID. */
  readonly id?: SessionMessage.ID
  readonly sessionID: Session.ID
  readonly metadata?: Record<string, unknown>
  /** With `false`, an idle session is not woken. */
  readonly resume?: boolean
}

/** Where a turn is taken up again: before its first step, after its last, or at the step with this number. */
export type Resumption = "start" | "end" | number

export interface ForkInput {
  readonly sessionID: Session.ID
  readonly before?: SessionMessage.ID
  readonly parentID?: Session.ID
}

type Fork = (
  input: ForkInput,
) => Effect.Effect<
  Session.Info,
  NotFound | Undecodable | Failure<"Session.MessageNotFoundError" | "Session.ForkEmptyError">
>

/** As everywhere in opencode, a fault of the store is a defect. */
export interface Sessions {
  readonly get: (sessionID: Session.ID) => Effect.Effect<Session.Info, NotFound>
  /** The most recently changed first. Without `limit`, all of them. */
  readonly list: (filter: {
    readonly parentID?: Session.ID
    readonly project?: Session.Info["projectID"]
    readonly limit?: number
  }) => Effect.Effect<readonly Session.Info[]>
  /** The sessions that this process is running. */
  readonly active: Effect.Effect<ReadonlySet<Session.ID>>
  readonly fork: Fork
  readonly remove: (sessionID: Session.ID) => Effect.Effect<void, NotFound>
  readonly switchModel: (input: { sessionID: Session.ID; model: Model.Ref }) => Effect.Effect<void, NotFound>
  readonly setPermissions: (input: {
    sessionID: Session.ID
    permissions: Permission.Ruleset
  }) => Effect.Effect<void, NotFound>

  /** The newest first. */
  readonly messages: (input: {
    readonly sessionID: Session.ID
    readonly before?: SessionMessage.ID
    readonly type?: SessionMessage.Info["type"]
    readonly limit?: number
  }) => Effect.Effect<SessionMessage.Info[], NotFound | Undecodable>
  readonly message: (input: {
    sessionID: Session.ID
    messageID: SessionMessage.ID
  }) => Effect.Effect<SessionMessage.Info | undefined>
  readonly context: (sessionID: Session.ID) => Effect.Effect<SessionMessage.Info[], NotFound | Undecodable>

  readonly inbox: (sessionID: Session.ID) => Effect.Effect<SessionInbox.Info[], NotFound>
  /** How many items wait in each inbox that has any. */
  readonly inboxSizes: Effect.Effect<ReadonlyMap<string, number>>
  readonly cancelInbox: (input: {
    sessionID: Session.ID
    inboxID: SessionMessage.ID
  }) => Effect.Effect<void, Failure<string>>
  readonly prompt: (input: {
    sessionID: Session.ID
    text: string
    files?: ReadonlyArray<{ uri: string; name?: string }>
    delivery?: SessionInbox.Delivery
    metadata?: Record<string, unknown>
  }) => Effect.Effect<SessionInbox.Info, Failure<string>>
  readonly synthetic: (input: Synthetic) => Effect.Effect<unknown, Failure<string>>
  /**
   * Adds a message to the history of a running session. It bypasses the inbox, from which it would reach only the step
   * after the next. Pass the `request` that is being made, if any, to have the message in that too.
   */
  readonly append: (sessionID: Session.ID, note: Note, request?: { messages: unknown[] }) => Effect.Effect<void>

  readonly interrupt: (sessionID: Session.ID) => Effect.Effect<unknown>
  /** Waits until the session is idle, through runs that follow each other without a pause. */
  readonly wait: (sessionID: Session.ID) => Effect.Effect<void>
  /** Runs the session, even with an empty inbox, until it is idle. */
  readonly resume: (sessionID: Session.ID) => Effect.Effect<void, unknown>
  /** Cuts the current step, runs `then`, and takes the turn up again in the same run. */
  readonly restart: (sessionID: Session.ID, then: Effect.Effect<Resumption>) => Effect.Effect<void>
  /** Publishes the end of a run that has none, because its process died or the store failed. It skips a running session. */
  readonly close: (
    sessionID: Session.ID,
    end: "succeeded" | "interrupted" | { readonly type: string; readonly message: string },
  ) => Effect.Effect<void>
}

/** Work that goes on in the background. opencode reports its end with a synthetic message of the ID `noticeID`. */
export interface Job {
  /** For a subagent this is its session's ID, and for a shell that shell's. */
  readonly id: string
  readonly type: string
  readonly title: string
  readonly running: boolean
  readonly cancelled?: boolean
  readonly noticeID: SessionMessage.ID
  /** The session that gets the report. */
  readonly sessionID: Session.ID
  /** The display name of a subagent's agent. */
  readonly agent?: string
}

export interface Jobs {
  readonly cancel: (job: Pick<Job, "id" | "noticeID">) => Effect.Effect<void>
  /** The stored jobs that this process does not run. The background service resumes or reports them when it starts. */
  readonly stored: Effect.Effect<readonly Job[]>
  readonly discard: (job: Pick<Job, "noticeID">) => Effect.Effect<void>
}

/** A handler can change the fields that are not read-only. */
export interface ServerHooks {
  /** It is awaited before the event's publisher goes on. */
  readonly event: Event
  /** The user moves all that this session waits for to the background. */
  readonly background: { readonly sessionID: Session.ID }
  readonly "job.background": Job
  /** Somebody else is about to admit a synthetic message. */
  readonly synthetic: Omit<Synthetic, "resume"> & { resume?: boolean; drop?: boolean }
  /** The session is about to be deleted, with all below it. */
  readonly remove: { readonly sessionID: Session.ID }
  /** An undo is about to delete this message and all that came after it. Do not publish to the session from here. */
  readonly revert: { readonly sessionID: Session.ID; readonly messageID: SessionMessage.ID }
  /** The background service is about to resume unfinished work. It leaves the sessions in `skip` as they are. */
  readonly "resume.before": { readonly skip: Set<string> }
  readonly "resume.after": object
  /** A plugin of a location is about to interrupt a session. opencode's event says "user" whoever asks. */
  readonly "plugin.interrupt": { readonly sessionID: Session.ID }
  readonly "plugin.fork": { fork: Fork }
}

/** What streams by too fast to be an event. A listener must not block or throw. */
export interface Taps {
  /** A piece of the input of a tool call that a model is writing. */
  readonly input: { readonly sessionID: string; readonly callID: string; readonly text: string }
  /** An HTTP request for a subagent has gone out, or bytes of its response have arrived. */
  readonly bytes: { readonly sessionID: string; readonly sent: boolean }
}

/** What a plugin gets that is set up once for the whole server. */
export interface ServerContext {
  readonly session: Sessions
  readonly job: Jobs
  readonly storage: Context["storage"]
  readonly hook: <Name extends keyof ServerHooks>(
    name: Name,
    handler: (event: ServerHooks[Name]) => Effect.Effect<void>,
  ) => Effect.Effect<void, never, Scope.Scope>
  readonly tap: <Name extends keyof Taps>(name: Name, listener: (event: Taps[Name]) => void) => void
  /** Publishes an event of an RPC, in any location. */
  readonly emit: (rpcID: string, name: string, data: object, location: Location.Ref) => Effect.Effect<void>
}

/** It is set up before the server takes requests or resumes work, and gives the plugins of each location. */
export interface ServerPlugin {
  readonly id: string
  readonly server: (ctx: ServerContext) => Effect.Effect<readonly LocationPlugin[], never, Scope.Scope>
}

export interface LocationPlugin extends Pick<Plugin, "id"> {
  readonly effect: (ctx: LocationContext) => Effect.Effect<void, never, Scope.Scope>
}

// 2.2.5 exports this type from `@opencode/ai`, and 2.3.0 from `@opencode/ai/effect`. Both have it in a route.
// Only the first has `headers` here, which no code that runs on stock reads from a request of opencode's.
export type LLMRequest = Parameters<AnyRoute["prepareTransport"]>[1] & {
  readonly http?: { readonly headers?: Readonly<Record<string, string>> }
}

/** More hooks for `ctx.session.hook`. */
export interface TurnHooks {
  /** Stock has this one too, but 2.2.5 does not publish its type. Input that is admitted here continues the run. */
  readonly "experimental.idle": { readonly sessionID: Session.ID }
  /** A model request has been made, and is not yet signed or sent. */
  readonly "experimental.request": {
    readonly session: Session.Info
    readonly model: Model.Ref
    readonly request: LLMRequest
  }
  /** A turn has failed. Unless a handler says where to take it up again, so does its run. */
  readonly "experimental.failure": {
    readonly sessionID: Session.ID
    readonly cause: Cause.Cause<unknown>
    resume?: Resumption
  }
  /**
   * A turn is over. With `hold`, its run stays open until that effect ends or the session is woken. With `idle`, all
   * that works on an idle session works meanwhile. With `unclaimed`, a restart meanwhile does not resume it.
   */
  readonly "experimental.hold": {
    readonly sessionID: Session.ID
    hold?: { readonly until: Effect.Effect<void>; readonly idle: boolean; readonly unclaimed: boolean }
  }
}

interface Settable {
  readonly settings?: Readonly<Record<string, unknown>>
}

interface ConfigModel extends Settable {
  readonly variants?: ReadonlyArray<Settable & { readonly id: string }>
}

interface ConfigInfo {
  readonly providers?: Readonly<Record<string, Settable & { readonly models?: Readonly<Record<string, ConfigModel>> }>>
  readonly tool_output?: { readonly max_bytes?: number; readonly max_lines?: number }
  readonly experimental?: { readonly subagent_depth?: number; readonly [key: string]: unknown }
}

/** `options` marks what a plugin has made of its own options. */
export type ConfigEntry =
  { readonly type: "document"; readonly info: ConfigInfo; readonly options?: true } | { readonly type: "directory" }

export interface Shells {
  /** The running shells of this location. */
  readonly list: () => Effect.Effect<Shell.Info[]>
  /** Also for a while after it has ended. */
  readonly get: (id: Shell.ID) => Effect.Effect<Shell.Info, unknown>
  readonly remove: (id: Shell.ID) => Effect.Effect<void, unknown>
}

export type LocationContext = Context & {
  /** The config files, from the lowest priority to the highest. It is the same list until one of them changes. */
  readonly config: { readonly entries: () => Effect.Effect<readonly ConfigEntry[]> }
  readonly shell: Shells
  readonly session: {
    readonly hook: <Name extends keyof TurnHooks>(
      name: Name,
      handler: (event: TurnHooks[Name]) => Effect.Effect<void>,
    ) => Effect.Effect<unknown, never, Scope.Scope>
  }
}
