export * as SupervisePermissions from "./permissions.js"

import type { Agent } from "@opencode/schema/agent"
import { SubagentWiring } from "../../subagent/wiring.js"

/** Every agent starts with these, before its own rules and the user's. An unknown action would be allowed. */
export const defaults = () =>
  [
    { action: "subagent_cancel", resource: "*", effect: "ask" },
    { action: "subagent_remove", resource: "*", effect: "ask" },
  ] as const

/** Gives a new agent those rules, if the flag is on. */
export const initial = (agent: Agent.Info): Agent.Info =>
  SubagentWiring.enabled() ? { ...agent, permissions: [...agent.permissions, ...defaults()] } : agent
