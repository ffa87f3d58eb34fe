import type { PluginSessionDomain } from "./plugin/session-domain"

/** The locals of the host's adapter from Effect to Promise plugins. */
interface Adapter {
  /** Gives an Effect call the input and output of an HTTP endpoint. */
  readonly adapt: <Input>(endpoint: unknown, call: (input: Input) => unknown) => (input?: object) => Promise<unknown>
  readonly api: { readonly groups: Record<string, { readonly endpoints: Record<string, unknown> } | undefined> }
  readonly host: { readonly session: ReturnType<typeof PluginSessionDomain.make> }
}

export function domain({ adapt, api, host }: Adapter): object {
  const { session } = host
  const endpoint = (name: string, group = "server.session") => api.groups[group]?.endpoints[`session.${name}`]
  return {
    active: adapt(endpoint("active"), session.active),
    fork: adapt(endpoint("fork"), session.fork),
    message: {
      list: adapt(endpoint("messages", "server.message"), session.message.list),
      get: adapt(endpoint("message"), session.message.get),
    },
    inbox: {
      list: adapt(endpoint("inbox.list"), session.inbox.list),
      cancel: adapt(endpoint("inbox.cancel"), session.inbox.cancel),
      update: adapt(endpoint("inbox.update"), session.inbox.update),
    },
  }
}
