export * as SubagentJob from "./subagent-job.js"

import { Context, type Effect } from "effect"
import { globalNode } from "./app-node.js"
import type { Job } from "./job.js"

type Recovery = Extract<Job.Recovery, { kind: "subagent" }>

export interface Interface {
  /** The job is in the background from its start. */
  readonly start: (recovery: Recovery) => Effect.Effect<Job.Info>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentJob") {}

export const node = globalNode(Service)
