export * as SubagentReporting from "./reporting.js"

import { Layer } from "effect"
import { SubagentRecovery } from "./store/recovery.js"
import { SubagentResults } from "./results.js"
import { SubagentStall } from "./policy/stall.js"

/** The services that tell a parent of each result and each stall. One set for the server. */
export const layer = Layer.merge(SubagentStall.layer, SubagentRecovery.layer).pipe(
  Layer.provideMerge(SubagentResults.layer),
)
