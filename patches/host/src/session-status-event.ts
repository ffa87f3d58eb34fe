export * as SessionStatusEvent from "./session-status-event.js"

import type { SessionStatusEvent as Published } from "@opencode/schema/session-status-event"

export type Info = Published.Info

export const Status = { type: "session.status" } as typeof Published.Status
