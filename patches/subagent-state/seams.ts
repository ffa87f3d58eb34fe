import { addProperty, after, call, literal, property, site, text, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

const handler = site.up("function")
const publisher = handler.up("function")

export const subagentState: Patch = {
  name: "subagent-state",
  seams: [
    {
      why: "Our plugins are built in, and so each location serves the `subagent` RPC",
      at: traced("PluginInternal.list"),
      edit: wrap(call("#bridge/plugins", "withOurs")),
    },
    {
      why: "A tool input that is being streamed counts as activity",
      at: text("Tool input delta after end").up("if"),
      edit: after(
        call("#bridge/subagent-state", "toolInputDelta", {
          bus: publisher.parameter(0),
          step: publisher.parameter(1),
          event: handler.parameter(0),
        }),
      ),
    },
    {
      why: "The config has `experimental.subagent_stall_timeout`",
      at: property("subagent_depth").up("object").having("location_idle_timeout"),
      edit: addProperty("subagent_stall_timeout", call("#bridge/stall-config", "field")),
    },
    {
      why: "The config has `experimental.subagent_supervision`",
      at: property("subagent_depth").up("object").having("location_idle_timeout"),
      edit: addProperty("subagent_supervision", call("#bridge/stall-config", "supervision")),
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
