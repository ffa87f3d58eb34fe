export * as SessionEvent from "./session-event.js"
export * from "published-schema/session-event.js"

import { Event } from "@opencode/schema/event"
import { optional } from "@opencode/schema/schema"
import { SessionID } from "@opencode/schema/session-id"
import { Schema } from "effect"

export const Forked = Event.durable({
  type: "session.forked",
  durable: { aggregate: "sessionID", version: 2 },
  schema: { sessionID: SessionID, parentID: SessionID, boundary: optional(Schema.Unknown) },
})
