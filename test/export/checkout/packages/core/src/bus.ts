import { makeGlobalNode } from "@opencode/util/effect/app-node"
import type { SessionID } from "@opencode/schema/session-id"
import { Layer } from "effect"
import { Database } from "./database/database.js"

export function configured() {
  const build = Effect.gen(function* () {
    const { db } = yield* Database.Service
    const { SessionTable } = yield* Effect.promise(() => import("./session/sql.js"))
    const routes = new WeakMap<EventSchema.Payload, readonly Location.Ref[]>()
    const prepareRoutes = Effect.fnUntraced(function* (event: { type: string; owner: SessionID }) {
      const id = event.owner
      return id
    })
    function notify(event: EventSchema.Payload) {
      return Effect.gen(function* () {
        yield* Effect.log(event.type, routes.get(event))
      })
    }
    return { db, SessionTable, prepareRoutes, notify } as unknown as Interface
  })
  return makeGlobalNode({ service: Service, deps: [Database.node], layer: Layer.effect(Service, build) })
}

export const node = configured()
