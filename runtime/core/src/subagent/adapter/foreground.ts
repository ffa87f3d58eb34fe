export * as SubagentForeground from "./foreground.js"

/** Whether a tool call can block until a subagent has answered. From opencode 2.3.0 on, none can. */
export const POSSIBLE: boolean = true
