import { Node } from "@opencode/util/effect/app-node"
import type { LayerNode } from "@opencode/util/effect/layer-node"
import { Layer } from "effect"
import { Bus } from "./bus.js"
import { SessionEvent } from "./session/event.js"
import { SessionProjector } from "./session/projector.js"

type Global = typeof Node.tags.values.global

const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const result: Interface = {
      ...({} as Interface),
      remove: Effect.die,
      fork: Effect.fnUntraced(function* (input) {
        const copy = yield* result.create({ parentID: input.sessionID })
        yield* bus.publish(SessionEvent.Forked, {
          sessionID: copy.id,
          parentID: input.sessionID,
          boundary: input.before,
        })
        return copy
      }),
    }
    return result
  }),
)

export const node: LayerNode.Provider<Service, never, Global> = Node.makeGlobalNode({
  service: Service,
  layer,
  deps: [
    Bus.node,
    SessionProjector.node, // This remark is about the projector.
  ],
})
