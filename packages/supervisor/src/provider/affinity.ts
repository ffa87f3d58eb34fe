export * as SubagentAffinity from "./affinity.js"

import { Effect } from "effect"
import type { Session } from "@opencode/schema/session"
import type { LLMRequest } from "#api/powers"

// Providers find a cached prompt by a key, and opencode uses the parent's ID for it. A fork can have another parent
// than its source, whose prompt it repeats.

type Read = (sessionID: string) => Effect.Effect<Session.Info | undefined>

const HEADERS = ["x-session-affinity", "x-session-id", "x-opencode-session"]

/** The key of the session whose history this one began with. A source that was deleted ends the search. */
export function of(read: Read, session: Session.Info): Effect.Effect<Session.ID> {
  const own = session.parentID ?? session.id
  if (!session.fork) return Effect.succeed(own)
  return Effect.flatMap(read(session.fork.sessionID), (source) => (source ? of(read, source) : Effect.succeed(own)))
}

/** Changes the key of a request that was just made. What a plugin has set to something else stays. */
export function replace(request: LLMRequest, from: Session.ID, to: Session.ID): void {
  if (request.promptCacheKey === from) Object.assign(request, { promptCacheKey: to })
  const headers = request.http?.headers ?? {}
  for (const [name, value] of Object.entries(headers))
    if (value === from && HEADERS.includes(name.toLowerCase())) Object.assign(headers, { [name]: to })
}
