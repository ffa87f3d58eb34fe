import type { MessageApi, SessionApi } from "@opencode/client/effect/api"
import type { OpenCodeClient } from "@opencode/client/promise"
import type { Context as StockEffectContext } from "@opencode/plugin/effect/plugin"
import type { Context as StockPromiseContext } from "@opencode/plugin/promise/plugin"

type Tagged<Tag extends string> = Tag extends string ? Error & { readonly _tag: Tag } : never

/**
 * How the added calls fail, by `_tag`. A call that fails changes nothing.
 *
 * - `Session.MessageNotFoundError`: `messageID` or `before` is not a message of that session.
 * - `Session.InboxConflictError`: the item is not in that inbox, or already has that delivery.
 * - `InvalidCursorError`: the cursor is malformed, is another session's, or comes with `order`.
 * - `InvalidRequestError`: a wrong `limit`, `order` or `delivery`. A Promise plugin gets a `SchemaError` instead.
 */
export type SessionError = Tagged<
  | "Session.NotFoundError"
  | "Session.MessageNotFoundError"
  | "Session.MessageDecodeError"
  | "Session.ForkEmptyError"
  | "Session.InboxConflictError"
  | "InvalidCursorError"
  | "InvalidRequestError"
>

interface Calls {
  readonly active: unknown
  readonly inbox: unknown
  readonly message: object
  readonly fork: (input: never) => unknown
}

type ForkInput<Api extends Calls> = Parameters<Api["fork"]>[0] & { readonly sessionID: string }

/**
 * The HTTP client's calls, with its inputs, outputs and cursors. They reach any session and raise no ask.
 *
 * A plain `fork` is a root. With `parentID` the copy is a child of that session, and is deleted with it. It stays in
 * the source's location, and `subagent_depth` is not checked. The copy of a subagent reads the source's draft with its
 * first prompt, unless you pass `before`.
 */
type Domain<Api extends Calls, Messages> = Pick<Api, "active" | "inbox"> & {
  readonly message: Api["message"] & Messages
  readonly fork: (
    input: ForkInput<Api> & { readonly parentID?: ForkInput<Api>["sessionID"] },
  ) => ReturnType<Api["fork"]>
}

/** What this build adds to `ctx.session` of an Effect plugin. */
export type EffectSessionDomain = Domain<SessionApi<SessionError>, MessageApi<SessionError>>

/** What this build adds to `ctx.session` of a Promise plugin. */
export type PromiseSessionDomain = Domain<OpenCodeClient["session"], OpenCodeClient["message"]>

export type EffectContext = StockEffectContext & { readonly session: EffectSessionDomain }
export type PromiseContext = StockPromiseContext & { readonly session: PromiseSessionDomain }

/** Whether a plugin runs on this build. It narrows `ctx`, so that the added calls type-check. */
export function supervised(ctx: StockEffectContext): ctx is EffectContext
export function supervised(ctx: StockPromiseContext): ctx is PromiseContext
export function supervised(ctx: StockEffectContext | StockPromiseContext): boolean {
  return "inbox" in ctx.session && "fork" in ctx.session && "message" in ctx.session
}
