import { after, append, declaration, file, prepend, replace, type Edit, type Source } from "#exporter/source"
import { core, docs } from "../edits"

const domain = declaration("SessionDomain")

/** The types of one flavour. `api` is its client's session calls, and `messages` its message calls. */
const types = (flavour: string, { api, messages, imports }: { api: string; messages: string; imports: string }) =>
  [
    {
      why: `The ${flavour} session domain has \`active\` and \`inbox\``,
      change: append(domain.find("union").containing("switchAgent"), '"active" | "inbox"'),
    },
    {
      why: `The ${flavour} session domain has \`message\` and \`fork\``,
      change: append(
        domain.find("typeLiteral").containing("hook"),
        `readonly message: Pick<${api}["message"], "get"> & Pick<${messages}, "list">
        /** With \`parentID\` the copy is a child of that session. */
        readonly fork: (
          input: Parameters<${api}["fork"]>[0] & { readonly parentID?: ${flavour === "effect" ? "Session.ID" : "string"} },
        ) => ReturnType<${api}["fork"]>`,
      ),
      imports: [imports],
    },
  ].map((edit): Edit => ({ ...edit, file: `packages/plugin/src/${flavour}/session.ts` }))

const session = file.find("object").having("hook", "switchAgent")
const adapted = (name: string) => `adaptApiMethod(SessionEndpoints["session.${name}"], host.session.${name})`
const unused = (name: string) => `() => Effect.die("unused session.${name}")`

const fork = declaration("layer").find("object").having("fork", "remove").get("fork")
const row = declaration("projectFork").find("object").having("parent_id", "fork_session_id")

export const source: Source = {
  title: "feat(plugin): expose session messages, fork, inbox and active",
  files: new URL("files", import.meta.url),
  edits: [
    ...types("effect", {
      api: "SessionApi<unknown>",
      messages: "MessageApi<unknown>",
      imports: 'import type { MessageApi } from "@opencode/client/effect/api"',
    }),
    ...types("promise", {
      api: "SessionApi",
      messages: 'OpenCodeClient["message"]',
      imports: 'import type { OpenCodeClient } from "@opencode/client/promise"',
    }),
    {
      why: "Promise plugins get the new session calls",
      file: "packages/plugin/src/promise/adapter.ts",
      change: append(
        session,
        `active: ${adapted("active")},
        // The endpoint has no \`parentID\`, so its schema would drop it.
        fork: (input) =>
          adaptApiMethod<PromiseContext["session"]["fork"]>(
            SessionEndpoints["session.fork"],
            (decoded: Parameters<typeof host.session.fork>[0]) =>
              host.session.fork({
                ...decoded,
                parentID: input.parentID === undefined ? undefined : SessionID.make(input.parentID),
              }),
          )(input),
        message: {
          list: adaptApiMethod(ClientApi.groups["server.message"].endpoints["session.messages"], host.session.message.list),
          get: adaptApiMethod(SessionEndpoints["session.message"], host.session.message.get),
        },
        inbox: {
          list: ${adapted("inbox.list")},
          cancel: ${adapted("inbox.cancel")},
          update: ${adapted("inbox.update")},
        }`,
      ),
      imports: ['import { SessionID } from "@opencode/schema/session-id"'],
    },
    {
      why: "Effect plugins get the new session calls",
      file: core("plugin/host"),
      change: append(session, "...PluginSessionDomain.make(sessions)"),
    },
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
      change: replace(row.get("parent_id"), () => "event.data.childOf ?? null"),
    },
    {
      why: "Forks under one parent have different titles",
      file: core("session/projector"),
      change: replace(row.get("title"), (title) => `yield* SessionChildFork.title(db, event.data.childOf, ${title})`),
    },
    {
      why: "The plugin context of upstream's tests has the new calls",
      file: "packages/core/test/plugin/host.ts",
      change: append(
        session,
        `active: overrides.session?.active ?? (${unused("active")}),
        fork: overrides.session?.fork ?? (${unused("fork")}),
        message: overrides.session?.message ?? {
          list: ${unused("message.list")},
          get: ${unused("message.get")},
        },
        inbox: overrides.session?.inbox ?? {
          list: ${unused("inbox.list")},
          cancel: ${unused("inbox.cancel")},
          update: ${unused("inbox.update")},
        }`,
      ),
    },
    docs(import.meta.url, "### Sessions"),
  ],
}
