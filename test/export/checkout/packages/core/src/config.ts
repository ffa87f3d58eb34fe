import { makeLocationNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"

export function latest(entries: readonly Entry[], key: "experimental" | "providers") {
  return entries.findLast((each) => "info" in each && key in each.info)
}

export const node = makeLocationNode({ service: Service, layer: Layer.succeed(Service, {} as Interface), deps: [] })
