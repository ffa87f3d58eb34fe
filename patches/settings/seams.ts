import { call, literal, property, site, spread, text, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

export const settings: Patch = {
  name: "settings",
  seams: [
    {
      why: "The config has `experimental.subagent_stall_timeout` and `experimental.subagent_supervision`",
      at: property("subagent_depth").up("object").having("location_idle_timeout"),
      edit: spread(call("#bridge/stall-config", "fields")),
    },
    {
      why: "The config's normalizer keeps those keys",
      at: literal("location_idle_timeout").up("function"),
      edit: wrap(call("#bridge/stall-config", "normalizer")),
    },
    {
      why: "A config file whose settings for subagents would be lost is reported",
      at: traced("Config.parseInfo"),
      edit: wrap(
        call("#bridge/stall-config", "loader", {
          parse: site.find(property("allowTrailingComma")).up("call").callee(),
        }),
      ),
    },
    {
      why: "A file that sets only those keys hides no other file's `experimental` block",
      at: text("Subagent depth limit reached")
        .up("function")
        .find(literal("experimental"))
        .parent()
        .callee()
        .definition(),
      edit: wrap(call("#bridge/stall-config", "latest")),
    },
  ],
}
