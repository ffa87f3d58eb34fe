export * as SessionChildFork from "./child-fork.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect } from "effect"
import type { Database } from "#host/database"
import { eq } from "#host/drizzle"
import type { Session } from "#host/session"
import { SessionTable } from "#host/session-sql"

export interface Input {
  readonly sessionID: Session.ID
  readonly before?: SessionMessage.ID
  readonly parentID?: Session.ID
}

/** Forks a session. With `parentID` the copy is a child of that session from its first moment. */
export const fork = Effect.fn("SessionChildFork.fork")(function* (sessions: Session.Interface, input: Input) {
  const copy = yield* sessions.fork(input)
  if (input.parentID === undefined) return copy
  // Clients ignore `session.forked` but fetch a session that is renamed. Without this, the copy's asks stay hidden.
  yield* sessions.rename({ sessionID: copy.id, title: copy.title ?? "Fork" })
  return yield* sessions.get(copy.id)
})

/** Every fork of a session gets the same number. A child takes the first from there on that no sibling has. */
export const title = Effect.fnUntraced(function* (
  db: Database.Interface["db"],
  parentID: Session.ID | undefined,
  proposed: string | undefined,
) {
  const match = proposed?.match(/^(.*) \(fork #(\d{1,9})\)$/s)
  if (!parentID || !match) return proposed
  const siblings = yield* db
    .select({ title: SessionTable.title })
    .from(SessionTable)
    .where(eq(SessionTable.parent_id, parentID))
    .all()
    .pipe(Effect.orDie)
  const taken = new Set(siblings.map((row) => row.title))
  return Array.from({ length: taken.size + 1 }, (_, index) => `${match[1]} (fork #${Number(match[2]) + index})`).find(
    (each) => !taken.has(each),
  )
})
