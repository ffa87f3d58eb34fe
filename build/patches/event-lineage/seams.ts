import { call, literal, site, spread, wrap, type Patch } from "#patcher/seam"
import { node } from "../anchors"

export const eventLineage: Patch = {
  name: "event-lineage",
  seams: [
    {
      why: "Events about a descendant get its lineage",
      at: node("Bus"),
      edit: wrap(call("#bridge/event-lineage", "busNode")),
    },
    {
      why: "`session.status` is published",
      at: node("Session"),
      edit: wrap(call("#bridge/event-lineage", "sessionNode")),
    },
    {
      why: "`session.status` has `parentID` and `rootSessionID`",
      at: literal("SessionStatusUpdated").up("object").get("schema"),
      edit: spread(call("#bridge/status-schema", "ancestry", { SessionID: site.get("sessionID") })),
    },
  ],
}
