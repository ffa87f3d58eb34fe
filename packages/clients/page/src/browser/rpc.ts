import type { Subagent } from "#api/subagent"

type Methods = typeof Subagent.Rpc.methods

/** A call that failed. Its `type` is the RPC's own, `unreachable`, `signed_out`, or `gone` for what no longer waits. */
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

export interface Options {
  /** The location in which the call runs. */
  readonly directory?: string
  readonly signal?: AbortSignal
}

/** Calls opencode's HTTP API, and gives the JSON of its answer, if that has any. */
export async function request<Answer>(method: string, path: string, body?: object, options: Options = {}) {
  const { directory, signal } = options
  const query = directory ? `?${new URLSearchParams({ "location[directory]": directory })}` : ""
  const response = await fetch(`/api/${path}${query}`, {
    method,
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
    signal,
  }).catch(() => Promise.reject(unreachable()))
  if (response.status === 401) throw new CallError("signed_out", "You are signed out.")
  if (response.status > 500) throw unreachable()
  const answer = await response.json().catch(() => undefined)
  if (response.ok && (answer || response.status === 204)) return answer as Answer
  if (response.ok) throw unreachable()
  const type = answer?.type ?? ([404, 409].includes(response.status) ? "gone" : "other")
  throw new CallError(type, answer?.message ?? `The server answered ${response.status}.`)
}

/** Calls the `subagent` RPC. With no `directory` it runs in the server's own location, which can read any session. */
export const call = <Name extends keyof Methods>(
  method: Name,
  input: Methods[Name]["input"]["Type"],
  options?: Options,
) =>
  request<{ output: Methods[Name]["output"]["Type"] }>("POST", `rpc/subagent/${method}`, { input }, options).then(
    ({ output }) => output,
  )

/** The location of a session, whose agents and models it uses. */
export const locationOf = async (id: string): Promise<Options> => ({
  directory: (await call("find", { id })).sessions[0]?.directory,
})
