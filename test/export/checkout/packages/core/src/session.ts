import { Node } from "@opencode/util/effect/app-node"
import type { LayerNode } from "@opencode/util/effect/layer-node"
import { Layer } from "effect"
import { Job } from "./job.js"
import { SessionExecution } from "./session/execution.js"
import { SessionProjector } from "./session/projector.js"

type Global = typeof Node.tags.values.global

export const node: LayerNode.Provider<Service, never, Global> = Node.makeGlobalNode({
  service: Service,
  layer: Layer.succeed(Service, {} as Interface),
  deps: [
    SessionExecution.node,
    SessionProjector.node,
    Job.node, // This remark is about jobs.
  ],
})
