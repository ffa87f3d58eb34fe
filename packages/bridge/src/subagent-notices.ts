import { Layer } from "effect"
import { SubagentRecovery } from "#core/subagent/recovery"
import { SubagentReporting } from "#core/subagent/reporting"
import { SubagentResults } from "#core/subagent/results"
import { SubagentStall } from "#core/subagent/stall"
import { extend, type NodeOptions } from "./node"

export const sessionNode = (node: NodeOptions): NodeOptions => extend(node, SubagentReporting.layer)

export const subagentJobNode = (node: NodeOptions): NodeOptions => ({ ...node, layer: SubagentResults.jobLayer })

export const restartNode = (node: NodeOptions): NodeOptions => ({
  ...node,
  layer: Layer.provide(node.layer, SubagentRecovery.restartJobs),
})

export const runnerNode = (node: NodeOptions, host: { readonly sessionNode: unknown }): NodeOptions =>
  extend({ ...node, deps: [...node.deps, host.sessionNode] }, SubagentStall.runnerLayer)
