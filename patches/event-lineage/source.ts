import { after, declaration, prepend, replace, together, type Source } from "#exporter/source"
import { core, docs } from "../edits"

const bus = declaration("configured")
const notify = bus.declaration("notify")

export const source: Source = {
  title: "feat(core): add lineage to the events of child sessions",
  files: new URL("files", import.meta.url),
  edits: [
    {
      why: "The bus keeps the lineage of the sessions that it has seen",
      file: core("bus"),
      change: after(bus.declaration("routes"), "const lineage = SessionLineage.make(db, SessionTable)"),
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
          const refs = event !== published && routes.get(published)
          if (refs) routes.set(event, refs)`,
        ),
      ),
    },
    docs(import.meta.url, "### Sessions"),
  ],
}
