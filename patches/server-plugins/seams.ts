import { after, call, site, text, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

const handler = site.up("function")
const publisher = handler.up("function")

export const serverPlugins: Patch = {
  name: "server-plugins",
  seams: [
    {
      why: "A plugin of the whole server adds its parts to the built-in plugins of each location",
      at: traced("PluginInternal.list"),
      edit: wrap(call("#bridge/server-plugins", "withOurs")),
    },
    {
      why: "It sees the input of a tool call as that is streamed",
      at: text("Tool input delta after end").up("if"),
      edit: after(
        call("#bridge/server-plugins", "toolInputDelta", {
          bus: publisher.parameter(0),
          step: publisher.parameter(1),
          event: handler.parameter(0),
        }),
      ),
    },
  ],
}
