import { makeGlobalNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"
import { Database } from "./database/database.js"

const layer = Layer.succeed(Service, {} as Interface)

export const node = makeGlobalNode({ service: Service, layer, deps: [Database.node] })
