import { SubagentEditorAlerts } from "#clients/editor"

// This is separate from the supervisor, because `opencode acp` is a client and loads none of the server.
export const follow = SubagentEditorAlerts.follow
