import { Agent as Schemas } from "@opencode/schema/agent"
import { makeLocationNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"

const Info = Schemas.Info

const layer = Layer.succeed(Service, { resolve: (id = "plain") => Effect.succeed(Info.default(Schemas.ID.make(id))) })

export const node = makeLocationNode({ service: Service, layer, deps: [] })
