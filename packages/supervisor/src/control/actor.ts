export * as SubagentActor from "./actor.js"

import type { Tool } from "@opencode/schema/tool"
import { Data } from "effect"
import type { SubagentAdvice } from "../delivery/advice.js"

/**
 * Who acts on a subagent. An agent reaches only its own descendants, under its permission rules. The others have the
 * server's own rights, and raise no ask.
 */
export type Actor =
  | { readonly by: "agent"; readonly call: Tool.Context }
  | { readonly by: "user" | "plugin" | "policy"; readonly call?: undefined }

export const agent = (call: Tool.Context): Actor => ({ by: "agent", call })

/** Nothing was done. The message says why, and it or `advice` names the next step. */
export class RefusedError extends Data.TaggedError("SubagentControl.RefusedError")<{
  readonly reason: "not_found" | "denied" | "elsewhere" | "damaged" | "invalid"
  readonly message: string
  readonly advice?: SubagentAdvice.Advice
  /** The message with a next step for a person, who does not have a model's tools. */
  readonly forPerson: string
}> {}

/** Pass `next` when an agent and a person need different next steps. Otherwise the message names the step. */
export const refuse = (
  reason: RefusedError["reason"],
  message: string,
  next?: { readonly agent: SubagentAdvice.Advice; readonly person: string },
): RefusedError =>
  new RefusedError({
    reason,
    message,
    advice: next?.agent,
    forPerson: next ? `${message} ${next.person}` : message,
  })
