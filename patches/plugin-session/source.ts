import { append, declaration, file, remove, replace, together, type Edit, type Source } from "#exporter/source"
import { core, docs } from "../edits"

const domain = declaration("SessionDomain")

/** The types of one flavour. `api` is its client's session calls, and `messages` its message calls. */
const types = (flavour: string, { api, messages, imports }: { api: string; messages: string; imports: string }) =>
  [
    {
      why: `The ${flavour} session domain has \`active\`, \`fork\` and \`inbox\``,
      change: append(domain.find("union").containing("switchAgent"), '"active" | "fork" | "inbox"'),
    },
    {
      why: `The ${flavour} session domain has \`message\``,
      change: append(
        domain.find("typeLiteral").containing("hook"),
        `readonly message: Pick<${api}["message"], "get"> & Pick<${messages}, "list">`,
      ),
      imports: [imports],
    },
  ].map((edit): Edit => ({ ...edit, file: `packages/plugin/src/${flavour}/session.ts` }))

const session = file.find("object").having("hook", "switchAgent")
const adapted = (name: string) => `adaptApiMethod(SessionEndpoints["session.${name}"], host.session.${name})`
const unused = (name: string) => `() => Effect.die("unused session.${name}")`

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
        fork: ${adapted("fork")},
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
    },
    {
      why: "Effect plugins get the new session calls",
      file: core("plugin/host"),
      change: append(session, "...PluginSessionDomain.make(sessions)"),
    },
    {
      why: "The HTTP route pages messages with the same module",
      file: "packages/server/src/handlers/message.ts",
      change: together(
        ...["DefaultMessagesLimit", "Cursor", "decodeCursor", "cursor"].map((name) => remove(declaration(name))),
        remove(file.find("if").containing("Cursor cannot be combined")),
        ...["decoded", "order"].map((name) => remove(file.declaration(name))),
        replace(
          file.declaration("input"),
          () => `const input = yield* SessionMessagePage.query({ ...ctx.query, sessionID: ctx.params.sessionID }).pipe(
            Effect.mapError((error) => new InvalidCursorError({ message: error.message })),
          )`,
        ),
        replace(file.declaration("page"), () => "const page = SessionMessagePage.page(input.order)"),
      ),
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
