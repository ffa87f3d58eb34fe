import type { Context as Published } from "published-plugin/effect/plugin.js"
import type { Session } from "../../../core/src/session.js"
import type { SessionDomain } from "./session.js"

// Upstream generates its client from its endpoints. Here `fork` takes what core's does, in place of that step.
type Generated = SessionDomain extends { fork: (input: never) => infer Result }
  ? { fork: (input: Parameters<Session.Interface["fork"]>[0]) => Result }
  : unknown

export type Context = Omit<Published, "session"> & {
  session: Generated & Omit<SessionDomain, "hook"> & Published["session"]
}
