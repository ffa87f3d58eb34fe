import { after, append, declaration, file, prepend, replace, type Source } from "#exporter/source"
import { core, docs } from "../edits"

const fork = declaration("layer").find("object").having("fork", "remove").get("fork")

export const source: Source = {
  title: "feat(core): let a fork be given a parent",
  files: new URL("files", import.meta.url),
  edits: [
    {
      why: "`session.forked` can name the parent of the copy",
      file: "packages/schema/src/session-event.ts",
      change: after(
        declaration("Forked").find("object").having("parentID", "boundary").get("parentID"),
        `/** The session that the copy is a child of. \`parentID\` is the one that it was copied from. */
        childOf: SessionID.pipe(optional)`,
      ),
    },
    {
      why: "`Session.fork` takes a parent",
      file: core("session"),
      change: append(declaration("ForkInput").find("typeLiteral"), "parentID?: SessionSchema.ID"),
    },
    {
      why: "That parent must exist",
      file: core("session"),
      change: prepend(
        fork.find("generator").containing("Forked"),
        "if (input.parentID !== undefined) yield* result.get(input.parentID)",
      ),
    },
    {
      why: "The event gets it",
      file: core("session"),
      change: after(
        fork.find("object").having("parentID", "boundary").get("parentID"),
        "...(input.parentID === undefined ? {} : { childOf: input.parentID })",
      ),
    },
    {
      why: "The copy's row gets it",
      file: core("session/projector"),
      change: replace(
        declaration("projectFork").find("object").having("parent_id", "fork_session_id").get("parent_id"),
        () => "event.data.childOf ?? null",
      ),
    },
    {
      why: "The endpoint takes it",
      file: "packages/protocol/src/groups/session.ts",
      change: append(
        file.find("object").having("before"),
        `parentID: Session.ID.pipe(Schema.optional).annotate({
          description: "Makes the copy a child of this session. It stays at the source's location. Omit for a root.",
        })`,
      ),
    },
    {
      why: "Its handler passes it on",
      file: "packages/server/src/handlers/session.ts",
      change: append(file.find("object").having("sessionID", "before"), "parentID: ctx.payload.parentID"),
    },
    {
      why: "Clients add the copy to its family, and so show its asks",
      file: "packages/client/src/solid/data.ts",
      change: after(
        file.declaration("handleEvent").find("case").containing("session.created"),
        `case "session.forked":
          if (event.data.childOf) refresh(() => result.session.sync(event.data.sessionID))
          return`,
      ),
    },
    docs(import.meta.url, "### Sessions"),
  ],
}
