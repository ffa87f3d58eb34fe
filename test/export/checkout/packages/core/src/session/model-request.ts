import { makeLocationNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"

const layer = Layer.succeed(Service, {} as Interface)

export const node = makeLocationNode({ service: Service, layer, deps: [] })
