export * as SupervisePermissions from "./permissions.js"

/** Every agent starts with these, before its own rules and the user's. An unknown action would be allowed. */
export const defaults = () =>
  [
    { action: "subagent_cancel", resource: "*", effect: "ask" },
    { action: "subagent_remove", resource: "*", effect: "ask" },
  ] as const
