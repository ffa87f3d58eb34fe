export * as SubagentShellOwner from "./shell-owner.js"

/** Whether a shell belongs to the server that started it, so that nobody looks after it once that server has died. */
export const IS_SERVER: boolean = true
