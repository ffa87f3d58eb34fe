export * as SessionChildFork from "./child-fork.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Context, Effect, Layer } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import type { Session } from "#host/session"
import { SessionEvent } from "#host/session-event"
import { SessionProjector } from "#host/session-projector"

// `session.forked` is durable and its `parentID` names the source, so the new parent travels with the fiber instead.
const Parent = Context.Reference<Session.ID | undefined>("@opencode/SessionChildFork/Parent", {
  defaultValue: () => undefined,
})

export interface Input {
  readonly sessionID: Session.ID
  readonly before?: SessionMessage.ID
  readonly parentID?: Session.ID
}

/** Forks a session. With `parentID` the copy is a child of that session from its first moment. */
export const fork = Effect.fn("SessionChildFork.fork")(function* (sessions: Session.Interface, input: Input) {
  const source = { sessionID: input.sessionID, before: input.before }
  if (input.parentID === undefined) return yield* sessions.fork(source)
  yield* sessions.get(input.parentID)
  const copy = yield* sessions.fork(source).pipe(Effect.provideService(Parent, input.parentID))
  // Clients ignore `session.forked` but fetch a session that is renamed. Without this, the copy's asks stay hidden.
  yield* sessions.rename({ sessionID: copy.id, title: copy.title ?? "Fork" })
  return yield* sessions.get(copy.id)
})

interface Titled {
  readonly id: string
  readonly title: string | null
}

/** opencode gives every fork of a session the same number. This takes the first that no sibling has. */
function distinctTitle(id: string, rows: readonly Titled[]) {
  const title = rows.find((row) => row.id === id)?.title ?? null
  const taken = new Set(rows.filter((row) => row.id !== id).map((row) => row.title))
  const [, base, first] = /^(.*) \(fork #(\d{1,9})\)$/s.exec(title ?? "") ?? []
  if (!first) return title
  const titles = Array.from({ length: taken.size + 1 }, (_, index) => `${base} (fork #${Number(first) + index})`)
  return titles.find((each) => !taken.has(each)) ?? title
}

/** Must be built after the session projector, which inserts the row. */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const database = yield* Database.Service
    const sql = database.db.$client
    yield* bus.project(SessionEvent.Forked, (event) =>
      Effect.gen(function* () {
        const parentID = yield* Parent
        if (!parentID) return
        const id = event.data.sessionID
        const rows = yield* sql<Titled>`select id, title from session_v2 where parent_id = ${parentID} or id = ${id}`
        yield* sql`update session_v2 set parent_id = ${parentID}, title = ${distinctTitle(id, rows)} where id = ${id}`
      }).pipe(Effect.orDie),
    )
  }),
)

export const node = makeGlobalNode({
  name: "session-child-fork",
  layer,
  deps: [Bus.node, Database.node, SessionProjector.node],
})
