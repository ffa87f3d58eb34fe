import { before, call, member, property, site, spread, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

const adapted = site.get("switchAgent")

export const pluginSession: Patch = {
  name: "plugin-session",
  seams: [
    {
      why: "Our modules query the session table with the release's own Drizzle",
      at: traced("SessionProjector.projectFork"),
      edit: before(
        call("#bridge/drizzle", "lend", {
          eq: site.find(member("messageID")).up("call").containing(member("id")).callee(),
          SessionTable: site.find(property("fork_session_id")).up("call").callee().child("object").argument(0),
        }),
      ),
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
