import { SubagentEditorAlerts } from "#core/subagent/delivery/editor"

// Apart from subagent-notices.ts, because `opencode acp` is a client and loads none of the server.
export const follow = SubagentEditorAlerts.follow
