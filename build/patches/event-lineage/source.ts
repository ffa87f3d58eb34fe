import { append, declaration, type Source } from "#exporter/source"
import { dependsOn, docs } from "../wiring"

export const source: Source = {
  title: "feat(core): add lineage to subagent events and publish session.status",
  edits: [
    {
      why: "`session.status` has `parentID` and `rootSessionID`",
      file: "packages/schema/src/session-status-event.ts",
      change: append(
        declaration("Status").find("object").having("sessionID", "status"),
        "parentID: optional(SessionID), rootSessionID: optional(SessionID)",
      ),
    },
    dependsOn(
      "Lineage reads a session's row before the projector deletes it",
      "session/projector",
      "SessionLineage.node",
    ),
    dependsOn("`session.status` is published", "session", "SessionStatusPublisher.node"),
    docs(import.meta.url, "plugins", "### Session history"),
  ],
}
