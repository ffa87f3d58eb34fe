import type { Plugin } from "@opencode/plugin/effect/plugin"
import { LayerNode } from "@opencode/util/effect/layer-node"
import type { Context, Scope } from "effect"
import { Agent } from "../agent.js"
import { Bus } from "../bus.js"
import { Config } from "../config.js"
import { Job } from "../job.js"
import { Permission } from "../permission.js"
import { Session } from "../session.js"
import { SubagentJob } from "../session/subagent-job.js"
import { Shell } from "../shell.js"

export const services = [
  Agent.Service,
  Bus.Service,
  Config.Service,
  Job.Service,
  Permission.Service,
  Session.Service,
  Shell.Service,
  SubagentJob.Service,
] as const

type Offered = Context.Service.Identifier<(typeof services)[number]>

export const requirements = LayerNode.group([
  Agent.node,
  Bus.node,
  Config.node,
  Job.node,
  Permission.node,
  Session.node,
  Shell.node,
  SubagentJob.node,
]) satisfies LayerNode.Graph<Offered>

export const pre = [] satisfies Plugin<Offered | Scope.Scope>[]
