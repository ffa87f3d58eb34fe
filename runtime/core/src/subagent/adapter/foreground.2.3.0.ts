export * as SubagentForeground from "./foreground.js"

/** Whether a tool call can block until a subagent has answered. Every subagent runs in the background. */
export const POSSIBLE: boolean = false
