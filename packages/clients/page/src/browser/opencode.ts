// The calls of opencode's own API that the page makes. Each names the very ask or message, and works on stock too.
// relay.ts lists them as well.
import type { Form } from "@opencode/schema/form"
import type { Model } from "@opencode/schema/model"
import type { Permission } from "@opencode/schema/permission"
import type { SessionInbox } from "@opencode/schema/session-inbox"
import { inputOf } from "#view/ask"
import { request, type Options } from "./rpc"

const get = async <Data>(path: string, options?: Options) =>
  (await request<{ data: Data }>("GET", path, undefined, options)).data

const under = (...names: string[]) => ["session", ...names.map(encodeURIComponent)].join("/")

/** As `providerID/modelID`. One that can call no tool is of no use to a subagent. */
export const models = async (location: Options) =>
  (await get<Model.Info[]>("model", location))
    .filter((model) => model.capabilities.tools)
    .map((model) => `${model.providerID}/${model.id}`)

export type Waiting = typeof SessionInbox.Info.Encoded

export const inbox = {
  list: (sessionID: string) => get<Waiting[]>(under(sessionID, "inbox")),
  /** opencode answers alike if the message has been read meanwhile. It is then in the history, under the same ID. */
  async withdraw(sessionID: string, id: string): Promise<boolean> {
    await request("DELETE", under(sessionID, "inbox", id))
    return get(under(sessionID, "message", id)).then(
      () => false,
      () => true,
    )
  },
}

export const permission = {
  /** With the input of the call that asks, since its resources are only the parts that rules can name. */
  async get(sessionID: string, id: string) {
    const { source, ...asked } = await get<Permission.Request>(under(sessionID, "permission", id))
    return { ...asked, input: source && inputOf(await get(under(sessionID, "message", source.messageID)), source.id) }
  },
  reply: (sessionID: string, id: string, decision: "once" | "reject", message?: string) =>
    request("POST", under(sessionID, "permission", id, "reply"), { decision, message }),
}

export const form = {
  get: (sessionID: string, id: string) => get<Form.Info>(under(sessionID, "form", id)),
  reply: (sessionID: string, id: string, answer: Form.Answer) =>
    request("POST", under(sessionID, "form", id, "reply"), { answer }),
  cancel: (sessionID: string, id: string) => request("DELETE", under(sessionID, "form", id)),
}
