export * as SubagentSpending from "./spending.js"

import { Context, Effect, Layer, Schema } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Database } from "#host/database"
import { SessionEvent } from "#host/session-event"
import { SessionLineage } from "../../session/lineage.js"
import { SessionObserver } from "../../session/observer.js"
import { SubagentRows } from "./rows.js"
import { SubagentStorage } from "./storage.js"

export interface Interface {
  /** What all descendants of this session's root have cost, deleted ones included. */
  readonly ofTree: (sessionID: string) => Effect.Effect<number>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentSpending") {}

const key = (rootID: string) => `${rootID}/deleted`
const decode = SubagentStorage.decoder(Schema.Struct({ cost: Schema.Finite }))

/** Must be built before opencode's projectors: a session's cost is moved to its root just before its row is deleted. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const lineage = yield* SessionLineage.Service
    const sql = (yield* Database.Service).db.$client
    const storage = SubagentStorage.make(sql)
    const rows = SubagentRows.make(sql)

    const deleted = Effect.fnUntraced(function* (rootID: string) {
      const [row] = yield* storage.scan(key(rootID))
      return (row && (yield* decode(row.key, row.value)))?.cost ?? 0
    })

    const keep = Effect.fnUntraced(function* (sessionID: string) {
      const node = yield* lineage.get(sessionID)
      if (!node?.parentID) return
      const [row] = yield* sql<{ cost: number }>`select cost from session_v2 where id = ${sessionID}`
      const rootID = node.rootSessionID
      if (row?.cost) yield* storage.merge(rootID, key(rootID), { cost: (yield* deleted(rootID)) + row.cost })
    })
    yield* bus.project(SessionEvent.Deleted, (event) => SessionObserver.guard(() => keep(event.data.sessionID)))

    const ofTree: Interface["ofTree"] = Effect.fnUntraced(function* (sessionID) {
      const rootID = (yield* lineage.get(sessionID))?.rootSessionID ?? sessionID
      const before = yield* deleted(rootID)
      const living = yield* rows.costBelow(rootID)
      // A session that was deleted between the two reads would be missed, or counted twice.
      return (yield* deleted(rootID)) === before ? before + living : yield* ofTree(rootID)
    })

    return Service.of({ ofTree })
  }),
)

export const node = makeGlobalNode({ service: Service, layer, deps: [Bus.node, Database.node, SessionLineage.node] })
