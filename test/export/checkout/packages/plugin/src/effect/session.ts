import type { SessionApi } from "@opencode/client/effect/api"
import type { Session } from "@opencode/schema/session"

export type SessionDomain = Pick<SessionApi<unknown>, "get" | "interrupt" | "switchAgent"> & {
  readonly hook: Session.ID | "nothing"
}
