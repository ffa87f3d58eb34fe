import { call, literal, spread, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

export const superviseTools: Patch = {
  name: "supervise-tools",
  seams: [
    {
      why: "A plugin's fork keeps a subagent's draft, and its interrupt is recorded as its own",
      at: traced("PluginHost.make"),
      edit: wrap(call("#bridge/supervise-tools", "pluginHost")),
    },
    {
      why: "Every agent asks before it cancels or removes",
      at: literal("*.env.example").up("array").up("object").having("id", "mode", "permissions").get("permissions"),
      edit: spread(call("#bridge/default-permissions", "rules")),
    },
  ],
}
