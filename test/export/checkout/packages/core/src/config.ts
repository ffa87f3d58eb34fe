import { makeGlobalNode } from "@opencode/util/effect/app-node"
import { Layer } from "effect"

export function latest(entries: readonly Entry[], key: keyof Info) {
  return entries.findLast((each) => "info" in each && key in each.info)
}

export const node = makeGlobalNode({ service: Service, layer: Layer.succeed(Service, {} as Interface), deps: [] })
