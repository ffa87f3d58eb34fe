import { makeLocationNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"
import { Service, type Interface } from "./index.js"

const layer = Layer.succeed(Service, {} as Interface)

export const node = makeLocationNode({ service: Service, layer, deps: [] })
