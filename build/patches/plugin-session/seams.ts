import { call, member, property, site, spread, wrap, type Patch } from "#patcher/seam"
import { node, traced } from "../anchors"

const adapted = site.get("switchAgent")

export const pluginSession: Patch = {
  name: "plugin-session",
  seams: [
    {
      why: "A fork can be made as a child",
      at: node("Session"),
      edit: wrap(call("#bridge/plugin-session", "sessionNode")),
    },
    {
      why: "Effect plugins get the new session calls",
      at: traced("PluginHost.make"),
      edit: wrap(call("#bridge/plugin-session", "pluginHost")),
    },
    {
      why: "Promise plugins get the new session calls",
      at: member("session.switchAgent").up("object").having("hook", "switchAgent"),
      edit: spread(
        call("#bridge/promise-session", "domain", {
          adapt: adapted.callee(),
          host: adapted.argument(1).child("object").child("object"),
          api: site.up("function").find(property("ClientApi")).child("value"),
        }),
      ),
    },
  ],
}
