export * as SubagentActor from "./actor.js"

import type { Tool } from "@opencode/schema/tool"
import { Data } from "effect"

/**
 * Who acts on a subagent. An agent reaches only its own descendants, under its permission rules. The others have the
 * server's own rights, and raise no ask.
 */
export type Actor =
  | { readonly by: "agent"; readonly call: Tool.Context }
  | { readonly by: "user" | "plugin" | "policy"; readonly call?: undefined }

export const agent = (call: Tool.Context): Actor => ({ by: "agent", call })

/** Nothing was done. The message says why, and names the next step. */
export class RefusedError extends Data.TaggedError("SubagentControl.RefusedError")<{
  readonly reason: "not_found" | "denied" | "elsewhere" | "damaged" | "invalid"
  readonly message: string
  /** The same for somebody who does not have a model's tools. */
  readonly forPerson: string
}> {}

/** `next` is for a next step that differs between the two. */
export const refuse = (
  reason: RefusedError["reason"],
  message: string,
  next?: { readonly agent: string; readonly person: string },
): RefusedError =>
  new RefusedError({
    reason,
    message: next ? `${message} ${next.agent}` : message,
    forPerson: next ? `${message} ${next.person}` : message,
  })
