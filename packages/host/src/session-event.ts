export * as SessionEvent from "./session-event.js"

import { Schema } from "effect"

// The bus encodes `data` only when it persists events, and ours hold plain strings.
const durable = <const Type extends string>(type: Type, version: number) => ({
  type,
  durable: { aggregate: "sessionID", version },
  data: Schema.Unknown,
})

export const Deleted = durable("session.deleted", 2)
export const Forked = durable("session.forked", 2)
export const Execution = { Interrupted: durable("session.execution.interrupted", 1) }
