import { after, append, declaration, prepend, replace, together, type Source } from "#exporter/source"
import { core, docs } from "../edits"

const bus = declaration("configured")
const notify = bus.declaration("notify")

export const source: Source = {
  title: "feat(core): add lineage to subagent events and publish session.status",
  files: new URL("files", import.meta.url),
  edits: [
    {
      why: "`session.status` has `parentID` and `rootSessionID`",
      file: "packages/schema/src/session-status-event.ts",
      change: append(
        declaration("Status").find("object").having("sessionID", "status"),
        "parentID: optional(SessionID), rootSessionID: optional(SessionID)",
      ),
    },
    {
      why: "The bus depends on lineage",
      file: core("bus"),
      change: append(bus.find("object").having("layer", "deps").get("deps"), "SessionLineage.node"),
    },
    {
      why: "The bus has that service",
      file: core("bus"),
      change: after(bus.declaration("routes"), "const lineage = yield* SessionLineage.Service"),
    },
    {
      why: "Lineage reads a session's row before the projector deletes it",
      file: core("bus"),
      change: after(
        bus.declaration("prepareRoutes").declaration("id"),
        'if (event.type === "session.deleted") yield* lineage.retain(id)',
      ),
    },
    {
      why: "Listeners and subscribers get a copy with lineage, which goes where the event would",
      file: core("bus"),
      change: together(
        replace(notify.parameter("event"), () => "published"),
        prepend(
          notify.find("generator"),
          `// Added after the commit, because projectors copy \`metadata\` into stored messages.
          const event = yield* lineage.annotate(published)
          const refs = routes.get(published)
          if (refs) routes.set(event, refs)`,
        ),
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
