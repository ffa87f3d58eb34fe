export * as SubagentState from "./state.js"

import { Layer } from "effect"
import { SubagentActivity } from "./activity.js"
import { SubagentEvents } from "./events.js"
import { SubagentLedger } from "./ledger.js"
import { SubagentStatus } from "./status.js"

/** The services that know and announce the state of every subagent. One set for the server. */
export const layer = Layer.merge(SubagentStatus.layer, SubagentEvents.layer).pipe(
  Layer.provideMerge(SubagentLedger.layer),
  Layer.provideMerge(SubagentActivity.layer),
)
