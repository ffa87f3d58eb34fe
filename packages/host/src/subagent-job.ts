export * as SubagentJob from "./subagent-job.js"

import { Context, type Effect } from "effect"
import { globalNode } from "./app-node.js"
import type { Job } from "./job.js"

type Recovery = Extract<Job.Recovery, { kind: "subagent" }>

export interface Interface {
  readonly start: (recovery: Recovery) => Effect.Effect<Job.Info>
  readonly background: (recovery: Recovery) => Effect.Effect<void>
  readonly notify: (recovery: Recovery, startedAt: number) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentJob") {}

export const node = globalNode(Service)
