import type { OpenCodeClient } from "@opencode/client/promise"

type Wait = (input: { sessionID: string }, options?: { signal?: AbortSignal }) => Promise<void>

/** The client in the binary has this call, which the published package of an earlier release has elsewhere. */
interface Waiting {
  readonly experimental: { readonly session: { readonly wait: Wait } }
}

/** A client whose wait for a session to be idle is replaced. */
export function withWait(client: OpenCodeClient, replace: (theirs: Wait) => Wait): OpenCodeClient {
  const { experimental } = client as OpenCodeClient & Waiting
  const session = { ...experimental.session, wait: replace(experimental.session.wait) }
  return { ...client, experimental: { ...experimental, session } } as OpenCodeClient
}
