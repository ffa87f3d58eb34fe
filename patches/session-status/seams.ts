import { call, literal, site, spread, type Patch } from "#patcher/seam"

export const sessionStatus: Patch = {
  name: "session-status",
  seams: [
    {
      why: "`session.status` has `parentID` and `rootSessionID`",
      at: literal("SessionStatusUpdated").up("object").get("schema"),
      edit: spread(call("#bridge/session-status", "ancestry", { SessionID: site.get("sessionID") })),
    },
  ],
}
