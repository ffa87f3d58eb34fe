export * as SubagentControl from "./control.js"

import { Context, Effect } from "effect"
import { ChangesControl } from "../changes/control.js"
import { SubagentCancel } from "./cancel.js"
import { SubagentFork } from "./fork.js"
import { SubagentRead } from "./read.js"
import { SubagentRemedies } from "./remedies.js"
import { SubagentSend } from "./send.js"
import { SubagentTrees } from "./trees.js"
import { SubagentWait } from "./wait.js"

export const make = Effect.gen(function* () {
  const { changes, undo, apply } = yield* ChangesControl.make
  return {
    changes,
    undo,
    apply,
    ...(yield* SubagentRead.make),
    ...(yield* SubagentTrees.make),
    ...(yield* SubagentCancel.make),
    ...(yield* SubagentRemedies.make),
    send: yield* SubagentSend.make,
    fork: yield* SubagentFork.make,
    wait: yield* SubagentWait.make,
  }
})

export type Interface = Effect.Success<typeof make>

/**
 * Everything that a tool or the RPC does to a subagent goes through this service. An operation checks that the actor
 * may reach the subagent and has the permission, and returns data for the caller to word. There is one service for
 * each location, because agents, permission rules and shells belong to a location.
 */
export class Service extends Context.Service<Service, Interface>()("@opencode/Supervisor/Control") {}
