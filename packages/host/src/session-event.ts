export * as SessionEvent from "./session-event.js"

import type { SessionEvent as Published } from "@opencode/schema/session-event"
import { Schema } from "effect"

// The bus encodes `data` only when it persists events, and ours hold plain strings.
const durable = <Definition extends { readonly type: string }>(type: Definition["type"], version: number) =>
  ({ type, durable: { aggregate: "sessionID", version }, data: Schema.Unknown }) as unknown as Definition

export const Deleted = durable<typeof Published.Deleted>("session.deleted", 2)
export const Forked = durable<typeof Published.Forked>("session.forked", 2)
export const Execution = {
  Interrupted: durable<typeof Published.Execution.Interrupted>("session.execution.interrupted", 1),
}
