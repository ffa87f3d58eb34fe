import { SubagentRequest } from "#core/subagent/provider/request"
import { extend, type NodeOptions } from "./node"

export const requestNode = (node: NodeOptions, host: { readonly config: unknown; readonly store: unknown }) =>
  extend({ ...node, deps: [...node.deps, host.config, host.store] }, SubagentRequest.layer)
