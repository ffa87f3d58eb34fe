import { Effect } from "effect"
import type { SessionDomain } from "../../../plugin/src/effect/session.js"

export function sessionOf(overrides: { session?: Partial<SessionDomain> }): SessionDomain {
  return { hook: "nothing", get: overrides.session?.get ?? Effect.die, interrupt: Effect.die, switchAgent: Effect.die }
}
