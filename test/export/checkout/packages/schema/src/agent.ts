import type { Permission } from "@opencode/schema/permission"

export const defaults: Permission.Ruleset = [{ resource: "*.env.example", action: "peek", effect: "deny" }]
