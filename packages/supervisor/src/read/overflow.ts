export * as SubagentOverflow from "./overflow.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect } from "effect"
import type { Session } from "@opencode/schema/session"
import { Host } from "../host/host.js"
import { SubagentHistory } from "./history.js"

/**
 * Finds where a fork should cut a context that was too long for its model. The provider has accepted all that comes
 * before this message, and that is at most half of what it refused. Undefined if it has accepted no request.
 */
export function boundary(context: readonly SessionMessage.Info[]): SessionMessage.ID | undefined {
  const taken = context.findLastIndex((message) => message.type === "assistant" && SubagentHistory.isWhole(message))
  const sizes = context.map((message) => JSON.stringify(message).length)
  const left = { room: sizes.reduce((sum, size) => sum + size, 0) / 2 }
  const half = sizes.findIndex((size) => (left.room -= size) < 0)
  const first = context.findIndex((message) => message.type === "assistant")
  // The results of a step's calls are first sent with the next request.
  const last = context[taken]
  const end = last && SubagentHistory.toolCalls(last).length === 0 ? taken + 1 : taken
  return last && context[Math.max(first, Math.min(half, end))]?.id
}

export const find = (sessions: Host.Sessions, sessionID: Session.ID) =>
  SubagentHistory.context(sessions, sessionID).pipe(
    Effect.map((context) => context && boundary(context)),
    Effect.orElseSucceed(() => undefined),
  )
