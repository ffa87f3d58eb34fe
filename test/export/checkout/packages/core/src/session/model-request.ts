import { makeGlobalNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"

const layer = Layer.succeed(Service, {} as Interface)

export const node = makeGlobalNode({ service: Service, layer, deps: [] })
