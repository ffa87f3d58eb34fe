export * as SubagentContract from "./subagent-contract.js"

// The names, arguments, scope and asks of the tools with which a parent reads and controls its subagents. A plugin that
// replaces those tools keeps to them, so that prompts and permission rules work with either set.

import type { Permission } from "@opencode/schema/permission"
import type { Tool } from "@opencode/schema/tool"
import { Schema } from "effect"

export const SessionID = Schema.String.annotate({ description: "A subagent's session ID" })
export const Cursor = Schema.optionalKey(Schema.String.annotate({ description: "From the page before" }))
export const Full = Schema.optionalKey(Schema.Boolean.annotate({ description: "Whole tool outputs, not excerpts" }))
export const Limit = (description: string) =>
  Schema.optionalKey(Schema.Int.check(Schema.isGreaterThanOrEqualTo(1)).annotate({ description }))
export const Prompt = Schema.String.annotate({ description: "What the copy is to do" })
export const Before = Schema.optionalKey(
  Schema.String.annotate({ description: "A message ID: copy only what came before it" }),
)

/** The permission action of each tool. Its resource is the subagent's agent. */
export const actions = {
  session_status: "subagent_read",
  session_messages: "subagent_read",
  session_context: "subagent_read",
  subagent_fork: "subagent",
  subagent_cancel: "subagent_cancel",
  subagent_remove: "subagent_remove",
} as const
export type Name = keyof typeof actions
export type Action = (typeof actions)[Name]

/** An action that no rule names is allowed, so these need `askFirst`. */
export const destructive: readonly string[] = [actions.subagent_cancel, actions.subagent_remove]

/** Makes an agent ask first. The asks follow its rule that allows everything, so that any rule of the user's wins. */
export function askFirst(agent: { permissions: Permission.Rule[] }, asks = destructive) {
  agent.permissions.splice(1, 0, ...asks.map((action) => ({ action, resource: "*", effect: "ask" as const })))
}

type Call = Pick<Tool.Context, "sessionID" | "agent" | "messageID" | "id">

/** A call reaches the sessions below its own: not itself, an ancestor, a sibling or another tree. */
export const reaches = (call: Call, ancestors: readonly string[]) => ancestors.includes(call.sessionID)

/** The input of `permission.assert`. One ask can cover several agents, and a rule that denies any of them refuses it. */
export const ask = (call: Call, action: string, agents: readonly string[], metadata?: Record<string, unknown>) => ({
  action,
  // A hook may add a warning to these, which "always" must not save.
  resources: [...agents],
  save: agents,
  metadata,
  sessionID: call.sessionID,
  agent: call.agent,
  source: { type: "tool" as const, messageID: call.messageID, id: call.id },
})

/** The metadata that names the subagent in an ask. */
export const about = (session: { readonly id: string; readonly title?: string | null }) => ({
  sessionID: session.id,
  description: session.title ?? undefined,
})
