export * as SubagentState from "./state.js"

import { Layer } from "effect"
import { SubagentActivity } from "./activity.js"
import { SubagentEvents } from "./events.js"
import { SubagentLedger } from "./store/ledger.js"
import { SubagentStatus } from "./read/status.js"
import { SubagentWakeUp } from "./adapter/wake-up.js"

/** The services that know and announce the state of every subagent. One set for the server. */
export const layer = Layer.mergeAll(SubagentStatus.layer, SubagentEvents.layer, SubagentWakeUp.layer).pipe(
  Layer.provideMerge(SubagentLedger.layer),
  Layer.provideMerge(SubagentActivity.layer),
)
