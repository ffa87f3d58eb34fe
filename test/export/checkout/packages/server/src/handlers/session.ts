import type { Session } from "@opencode/core/session"
import type { ForkPayload } from "../../../protocol/src/groups/session.js"

type Request = { params: { sessionID: Session.ID }; payload: typeof ForkPayload.Type }

export const fork = (service: Session.Interface, ctx: Request) =>
  service.fork({ before: ctx.payload.before, sessionID: ctx.params.sessionID })
