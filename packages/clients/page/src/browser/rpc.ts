import type { Subagent } from "#api/subagent"

type Methods = typeof Subagent.Rpc.methods

/** A call that failed. Its `type` is the RPC's own, or `unreachable`, or `signed_out`. */
export class CallError extends Error {
  constructor(
    readonly type: string,
    message: string,
  ) {
    super(message)
  }
}

export const failedWith = (error: unknown, type: string) => error instanceof CallError && error.type === type

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error))

const unreachable = () => new CallError("unreachable", "The server does not answer.")

/** Calls the `subagent` RPC. With no `directory` it runs in the server's own location, which can read any session. */
export async function call<Name extends keyof Methods>(
  method: Name,
  input: Methods[Name]["input"]["Type"],
  { directory, signal }: { readonly directory?: string; readonly signal?: AbortSignal } = {},
): Promise<Methods[Name]["output"]["Type"]> {
  const query = directory ? `?${new URLSearchParams({ "location[directory]": directory })}` : ""
  const response = await fetch(`/api/rpc/subagent/${method}${query}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ input }),
    signal,
  }).catch(() => Promise.reject(unreachable()))
  if (response.status === 401) throw new CallError("signed_out", "You are signed out.")
  if (response.status > 500) throw unreachable()
  const body = await response.json().catch(() => undefined)
  if (response.ok && body) return body.output
  if (response.ok) throw unreachable()
  throw new CallError(body?.type ?? "other", body?.message ?? `The server answered ${response.status}.`)
}
