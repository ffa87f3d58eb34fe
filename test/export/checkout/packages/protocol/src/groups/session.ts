import { Session } from "@opencode/schema/session"
import { SessionMessage } from "@opencode/schema/session-message"
import { Schema } from "effect"

export const ForkPayload = Schema.Struct({ before: Schema.optional(SessionMessage.ID) })

export const ForkParams = { sessionID: Session.ID }
