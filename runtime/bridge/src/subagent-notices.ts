import { Layer } from "effect"
import { SubagentLinger } from "#core/subagent/policy/linger"
import { SubagentReporting } from "#core/subagent/reporting"
import { SubagentRestart } from "#core/subagent/adapter/restart"
import { SubagentResults } from "#core/subagent/results"
import { SubagentJob } from "#host/subagent-job"
import { extend, type NodeOptions } from "./node"

export const sessionNode = (node: NodeOptions): NodeOptions => extend(node, SubagentReporting.layer)

export const subagentJobNode = (node: NodeOptions): NodeOptions => ({
  ...node,
  layer: Layer.effect(SubagentJob.Service, SubagentResults.subagentJobs),
})

export const restartNode = (node: NodeOptions): NodeOptions => ({
  ...node,
  layer: Layer.provide(node.layer, SubagentRestart.layer),
})

export const runnerNode = (node: NodeOptions, host: { readonly sessionNode: unknown }): NodeOptions =>
  extend({ ...node, deps: [...node.deps, host.sessionNode] }, SubagentLinger.layer)
