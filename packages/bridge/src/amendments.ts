import { amendments as pluginSession } from "./plugin-session"
import { amendments as eventLineage } from "./event-lineage"
import { amendments as subagentState } from "./subagent-state"
import { amendments as subagentNotices } from "./subagent-notices"
import { amendments as superviseTools } from "./supervise-tools"
import { amendments as subagentRequests } from "./subagent-requests"
import { amendments as subagentLimits } from "./subagent-limits"
import { amendments as openAsks } from "./open-asks"
import { amend } from "./graph"

/** All our changes to the layer graph. Where two wrap one node, the later is the outer one. */
export const graph = amend([
  ...pluginSession,
  ...eventLineage,
  ...subagentState,
  ...subagentNotices,
  ...superviseTools,
  ...subagentRequests,
  ...subagentLimits,
  ...openAsks,
])
