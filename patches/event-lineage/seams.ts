import { call, literal, site, spread, type Patch } from "#patcher/seam"

export const eventLineage: Patch = {
  name: "event-lineage",
  seams: [
    {
      why: "`session.status` has `parentID` and `rootSessionID`",
      at: literal("SessionStatusUpdated").up("object").get("schema"),
      edit: spread(call("#bridge/status-schema", "ancestry", { SessionID: site.get("sessionID") })),
    },
  ],
}
