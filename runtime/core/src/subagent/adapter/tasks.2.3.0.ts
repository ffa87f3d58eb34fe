export * as SubagentTasks from "./tasks.js"

import { Context, Effect, Layer } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Job } from "#host/job"
import type { Session } from "#host/session"
import { SessionExecution } from "#host/session-execution"
import { SubagentJob } from "#host/subagent-job"
import type { SubagentNotice } from "../delivery/notice.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentBackground } from "./background.js"
import { SubagentExecutions } from "./executions.js"
import { SubagentSilence } from "./silence.js"

export interface Interface extends SubagentBackground.Interface {
  /** Gives the run of a child that has just been prompted a job, or joins the one that it has. */
  readonly start: (about: SubagentNotice.About) => Effect.Effect<void>
  /** Every subagent is in the background already, so these three have nothing to move, wait for or return. */
  readonly background: (childID: Session.ID) => Effect.Effect<void>
  readonly block: (about: SubagentNotice.About) => Effect.Effect<SubagentNotice.Notice | undefined>
  readonly returning: (childID: string) => Effect.Effect<SubagentNotice.Notice | undefined>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentTasks") {}

/** Launches a child as the `subagent` tool does. opencode's own outbox delivers its results. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const execution = yield* SessionExecution.Service
    const subagents = yield* SubagentJob.Service
    const registry = yield* RunRegistry.Service
    const executions = yield* SubagentExecutions.Service

    // The parent asked for the stop, or is being stopped too, or the run is being replaced.
    SubagentSilence.set(yield* Job.Service, (sessionID) => registry.get(sessionID)?.stop?.tell === false)

    return Service.of({
      ...(yield* SubagentBackground.make),
      start: Effect.fnUntraced(function* ({ parentID, childID, agent, description }) {
        yield* executions.follow(childID)
        // A run that is over has been reported without a job, and a job would force another.
        if (!(yield* execution.isActive(childID))) return
        yield* subagents.start({
          kind: "subagent",
          parentSessionID: parentID,
          childSessionID: childID,
          agent,
          description,
        })
      }),
      background: () => Effect.void,
      block: () => Effect.undefined,
      returning: () => Effect.undefined,
    })
  }),
)

export const node = makeGlobalNode({
  service: Service,
  layer,
  deps: [Job.node, SessionExecution.node, SubagentJob.node, RunRegistry.node, SubagentExecutions.node],
})
