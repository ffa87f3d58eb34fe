import { SubagentEditorAlerts } from "#core/subagent/delivery/editor"

// This is separate from subagent-notices.ts, because `opencode acp` is a client and loads none of the server.
export const follow = SubagentEditorAlerts.follow
