export * as SubagentShellOwner from "./shell-owner.js"

/** Whether a shell belongs to the server that started it. A daemon runs it, and the next server takes it over. */
export const IS_SERVER: boolean = false
