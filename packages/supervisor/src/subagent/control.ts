export * as SubagentControl from "./control.js"

import { Context, Effect, Layer } from "effect"
import { Agent } from "#host/agent"
import { makeLocationNode } from "#host/app-node"
import { Bus } from "#host/bus"
import { Config } from "#host/config"
import { Model } from "#host/model"
import { Database } from "#host/database"
import { Permission } from "#host/permission"
import { Session } from "#host/session"
import { Shell } from "#host/shell"
import { SessionLineage } from "../session/lineage.js"
import { SessionObserver } from "../session/observer.js"
import { SubagentExecutions } from "./adapter/executions.js"
import { SubagentTasks } from "./adapter/tasks.js"
import { SubagentAnnouncer } from "./announce.js"
import { SubagentCancel } from "./control/cancel.js"
import { SubagentFork } from "./control/fork.js"
import { SubagentLaunch } from "./control/launch.js"
import { SubagentLimitControl } from "./control/limits.js"
import { SubagentRead } from "./control/read.js"
import { SubagentSend } from "./control/send.js"
import { SubagentShells } from "./control/shells.js"
import { SubagentTrees } from "./control/trees.js"
import { SubagentWait } from "./control/wait.js"
import { SubagentStatus } from "./read/status.js"
import { RunRegistry } from "./run/registry.js"
import { SubagentDraft } from "./store/draft.js"
import { SubagentLedger } from "./store/ledger.js"
import { SubagentSpending } from "./store/spending.js"

const make = Effect.gen(function* () {
  yield* SubagentShells.record
  const { depthReached, refuseForeignRun } = yield* SubagentLaunch.make
  return {
    ...(yield* SubagentRead.make),
    ...(yield* SubagentTrees.make),
    ...(yield* SubagentCancel.make),
    ...(yield* SubagentLimitControl.make),
    send: yield* SubagentSend.make,
    fork: yield* SubagentFork.make,
    wait: yield* SubagentWait.make,
    depthReached,
    refuseForeignRun,
  }
})

export type Interface = Effect.Success<typeof make>

/**
 * Everything that a tool, the RPC or a policy does to a subagent goes through this service. An operation checks that
 * the actor may reach the subagent and has the permission, and returns data for the caller to word. There is one
 * service for each location, because agents, permission rules and shells belong to a location.
 */
export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentControl") {}

export const node = makeLocationNode({
  service: Service,
  layer: Layer.effect(Service, make),
  deps: [
    Agent.node,
    Bus.node,
    Config.node,
    Model.node,
    Database.node,
    Permission.node,
    Session.node,
    Shell.node,
    RunRegistry.node,
    SessionLineage.node,
    SessionObserver.node,
    SubagentAnnouncer.node,
    SubagentDraft.node,
    SubagentExecutions.node,
    SubagentLedger.node,
    SubagentSpending.node,
    SubagentStatus.node,
    SubagentTasks.node,
  ],
})
