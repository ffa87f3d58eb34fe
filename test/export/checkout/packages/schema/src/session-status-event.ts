export * as SessionStatusEvent from "./session-status-event.js"

import { Event } from "@opencode/schema/event"
import { optional } from "@opencode/schema/schema"
import { SessionID } from "@opencode/schema/session-id"
import { Info } from "published-schema/session-status-event.js"

export { Info }

export const Remark = optional(SessionID)

export const Status = Event.ephemeral({ type: "session.status", schema: { sessionID: SessionID, status: Info } })
