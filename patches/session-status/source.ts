import { append, declaration, type Source } from "#exporter/source"
import { core, docs, flag } from "../edits"

export const source: Source = {
  title: "feat(core): publish session.status behind a flag",
  files: new URL("files", import.meta.url),
  edits: [
    flag("session_status", "Publish session.status when a session becomes busy, retries or goes idle."),
    {
      why: "`session.status` has `parentID` and `rootSessionID`",
      file: "packages/schema/src/session-status-event.ts",
      change: append(
        declaration("Status").find("object").having("sessionID", "status"),
        "parentID: optional(SessionID), rootSessionID: optional(SessionID)",
      ),
    },
    {
      why: "`session.status` is published",
      file: core("session"),
      change: append(
        declaration("node").find("object").having("layer", "deps").get("deps"),
        "SessionStatusPublisher.node",
      ),
    },
    docs(import.meta.url, "### Sessions"),
  ],
}
