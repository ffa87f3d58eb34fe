import { Session } from "@opencode/core/session"
import { SessionRestart } from "@opencode/core/session/execution/restart"

export const applicationServiceNodes = [Session.node, SessionRestart.node] as const
