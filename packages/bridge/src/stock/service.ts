import { readFile } from "node:fs/promises"
import { Effect } from "effect"
import { command } from "./command"

interface Connection {
  /** Set when the server is the shared background service. */
  readonly service?: unknown
}

interface Host {
  /** Names the file in which the service registers, and the version that this client is. */
  readonly options: (input: { checkVersion: true }) => Effect.Effect<{ file: string; version: string }>
}

/** Most commands use whichever background service is running, and all our features are in the server. */
export function warnOfOtherBuild(resolve: (input?: unknown) => Effect.Effect<Connection, unknown>, host: Host) {
  return Effect.fnUntraced(function* (input?: unknown) {
    const connection = yield* resolve(input)
    if (!connection.service) return connection
    const ours = yield* host.options({ checkVersion: true })
    const theirs = yield* Effect.promise(() => registeredVersion(ours.file))
    if (theirs && theirs !== ours.version) process.stderr.write(warning(theirs, ours.version))
    return connection
  })
}

function registeredVersion(file: string): Promise<string | undefined> {
  return readFile(file, "utf8")
    .then((text) => JSON.parse(text).version)
    .catch(() => undefined)
}

function warning(theirs: string, ours: string) {
  const problem = theirs.includes("+supervise")
    ? `the background service is opencode ${theirs}, not this build (${ours}).`
    : `the background service is stock opencode ${theirs}, which has none of the subagent supervision features.`
  return `Warning: ${problem}\nTo replace it, run: ${command()} service restart\nTo leave it alone, pass --standalone.\n`
}
