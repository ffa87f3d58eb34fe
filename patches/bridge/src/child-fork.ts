import { Context, Effect, Layer } from "effect"
import { SessionChildFork } from "./session/child-fork"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import { Session } from "#host/session"
import { SessionEvent } from "#host/session-event"

// In source `session.forked` names the new parent. Our binary keeps stock's event, so the parent travels with the fiber.
const Parent = Context.Reference<Session.ID | undefined>("@opencode/SessionChildFork/Parent", {
  defaultValue: () => undefined,
})

/** Gives stock's `Session.fork` a `parentID`. Its projector runs after stock's, which inserts the row. */
export const layer = Layer.effect(
  Session.Service,
  Effect.gen(function* () {
    const stock = yield* Session.Service
    const bus = yield* Bus.Service
    const { db } = yield* Database.Service
    const sql = db.$client

    yield* bus.project(SessionEvent.Forked, (event) =>
      Effect.gen(function* () {
        const parentID = yield* Parent
        if (!parentID) return
        const id = event.data.sessionID
        const [row] = yield* sql<{ title: string | null }>`select title from session_v2 where id = ${id}`
        const title = yield* SessionChildFork.title(db, parentID, row?.title ?? undefined)
        yield* sql`update session_v2 set parent_id = ${parentID}, title = ${title ?? null} where id = ${id}`
      }).pipe(Effect.orDie),
    )

    const fork = ({ parentID, ...source }: SessionChildFork.Input) =>
      parentID === undefined
        ? stock.fork(source)
        : Effect.andThen(stock.get(parentID), stock.fork(source).pipe(Effect.provideService(Parent, parentID)))
    return { ...stock, fork }
  }),
)
