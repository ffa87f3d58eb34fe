import { Context, Effect, Layer, Schema } from "effect"
import type { ForkInput } from "#api/powers"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import { Session } from "#host/session"
import { SessionEvent } from "#host/session-event"
import { around, type Amendment } from "./graph"

// In source `session.forked` names the new parent. Our binary keeps stock's event, so the parent travels with the fiber.
const Parent = Context.Reference<Session.ID | undefined>("@opencode/SessionChildFork/Parent", {
  defaultValue: () => undefined,
})

/** opencode gives every fork of a session the same number. This takes the first from there on that is free. */
function freeTitle(proposed: string | null, taken: ReadonlySet<string | null>) {
  const match = proposed?.match(/^(.*) \(fork #(\d{1,9})\)$/s)
  if (!match) return proposed
  return Array.from({ length: taken.size + 1 }, (_, index) => `${match[1]} (fork #${Number(match[2]) + index})`).find(
    (each) => !taken.has(each),
  )
}

/** Gives stock's `Session.fork` a `parentID`. Its projector runs after stock's, which inserts the row. */
const layer = Layer.effect(
  Session.Service,
  Effect.gen(function* () {
    const stock = yield* Session.Service
    const bus = yield* Bus.Service
    const sql = (yield* Database.Service).db.$client

    yield* bus.project(SessionEvent.Forked, (event) =>
      Effect.gen(function* () {
        const parentID = yield* Parent
        if (!parentID) return
        const id = event.data.sessionID
        const [row] = yield* sql<{ title: string | null }>`select title from session_v2 where id = ${id}`
        const siblings = yield* sql<{
          title: string | null
        }>`select title from session_v2 where parent_id = ${parentID}`
        const title = freeTitle(row?.title ?? null, new Set(siblings.map((each) => each.title)))
        yield* sql`update session_v2 set parent_id = ${parentID}, title = ${title ?? null} where id = ${id}`
      }).pipe(Effect.orDie),
    )

    const fork = Effect.fnUntraced(function* ({ parentID, ...source }: ForkInput) {
      if (parentID === undefined) return yield* stock.fork(source)
      yield* stock.get(parentID)
      const copy = yield* stock.fork(source).pipe(Effect.provideService(Parent, parentID))
      // The clients of 2.2.5 ignore `session.forked` but fetch a session that is renamed. Without this, the copy's asks
      // stay hidden.
      yield* stock.rename({ sessionID: copy.id, title: copy.title ?? "Fork" })
      return yield* stock.get(copy.id)
    })
    return { ...stock, fork }
  }),
)

export const amendments: readonly Amendment[] = [{ node: Session.node, layer: around(layer) }]

/** For the payload of the HTTP endpoint. */
export const field = (host: { readonly SessionID: Schema.Top }): Schema.Struct.Fields => ({
  parentID: Schema.optional(host.SessionID),
})

/** For the call that the endpoint's handler makes. */
export const parent = (host: { readonly request: { readonly payload: Pick<ForkInput, "parentID"> } }) => ({
  parentID: host.request.payload.parentID,
})
