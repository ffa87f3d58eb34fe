export * as SessionStatusEvent from "./session-status-event.js"

export const Status = { type: "session.status" } as const
