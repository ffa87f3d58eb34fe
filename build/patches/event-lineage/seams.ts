import { call, literal, site, spread, type Patch } from "#patcher/seam"
import { graph } from "../anchors"

export const eventLineage: Patch = {
  name: "event-lineage",
  seams: [
    graph("Events about a descendant get its lineage, and `session.status` is published", "#bridge/event-lineage"),
    {
      why: "`session.status` has `parentID` and `rootSessionID`",
      at: literal("SessionStatusUpdated").up("object").get("schema"),
      edit: spread(call("#bridge/status-schema", "ancestry", { SessionID: site.get("sessionID") })),
    },
  ],
}
