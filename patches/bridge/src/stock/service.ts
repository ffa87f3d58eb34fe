import { Effect } from "effect"
import type { Endpoint } from "#cli/main"
import { command } from "./command"
import { BUILD_HEADER, revision } from "./version"

interface Connection {
  readonly endpoint: Endpoint
  /** Set when the server is the background service. */
  readonly service?: { readonly restart: () => Effect.Effect<unknown, unknown> }
}

/** The TUI and `mini` pass `replace`. Other commands use whichever service is running. */
type Resolve = (input?: { readonly mismatch?: string }) => Effect.Effect<Connection, unknown>

interface Host {
  readonly version: string
  readonly service: { readonly headers: (endpoint: Endpoint) => Record<string, string> | undefined }
}

/** An open TUI of stock opencode also starts a service when its own goes, and that one may come up first. */
const REPLACEMENTS = 3

/** All our features are in the server, and opencode cannot tell ours from stock's by the version. */
export function insistOnOurs(resolve: Resolve, host: Host): Resolve {
  const connect = (input: Parameters<Resolve>[0], replacements: number): ReturnType<Resolve> =>
    Effect.gen(function* () {
      const connection = yield* resolve(input)
      if (!connection.service) return connection
      const other = yield* Effect.promise(() => otherBuild(connection.endpoint, host).catch(() => undefined))
      if (!other) return connection
      if (replacements === 0) {
        process.stderr.write(warning(other))
        return connection
      }
      process.stderr.write(`Replacing the background service, which is ${other}...\n`)
      yield* connection.service.restart()
      return yield* connect(input, replacements - 1)
    })
  return (input) => connect(input, input?.mismatch === "replace" ? REPLACEMENTS : 0)
}

/** Names the server's build, unless it is this one. */
async function otherBuild(endpoint: Endpoint, host: Host) {
  const request = { headers: host.service.headers(endpoint), signal: AbortSignal.timeout(5000) }
  const response = await fetch(new URL("/api/info", endpoint.url), request)
  const theirs = response.headers.get(BUILD_HEADER)
  const { version } = (await response.json()) as { version: string }
  if (theirs === String(revision) && version === host.version) return undefined
  return theirs || version.includes("+supervise") ? "another build of opencode-supervise" : `stock opencode ${version}`
}

const warning = (other: string) =>
  `Warning: the background service is ${other}, so subagents are not supervised by this build.\n` +
  `To replace it, run: ${command()} service restart\nTo leave it alone, pass --standalone.\n`
