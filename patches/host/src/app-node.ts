import type { Node } from "@opencode/util/effect/app-node"
import type { LayerNode } from "@opencode/util/effect/layer-node"
import type { Context } from "effect"

type Tags = typeof Node.tags.values

// In the binary a node of ours is its plain options, and one of the host's is its name. The bridge joins the two.
export const makeGlobalNode = ((options: object) => ({
  ...options,
  tag: "global",
})) as unknown as typeof Node.makeGlobalNode
export const makeLocationNode = ((options: object) => ({
  ...options,
  tag: "location",
})) as unknown as typeof Node.makeLocationNode

export const globalNode = <Service = never>(service: Context.Key<Service, unknown> | { readonly key: string }) =>
  service.key as unknown as LayerNode.Provider<Service, never, Tags["global"]>

export const locationNode = <Service = never>(service: Context.Key<Service, unknown> | { readonly key: string }) =>
  service.key as unknown as LayerNode.Provider<Service, never, Tags["location"]>
