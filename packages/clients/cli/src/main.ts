import type { OpenCodeClient } from "@opencode/client/promise"
import { Effect, Option } from "effect"
import type { Command } from "effect/cli"
import { context, type Context, type Input } from "./context"
import { ClosedError, explain, remark } from "./output"
import type { connection, Verb } from "./spec"
import { cancel, fork, remove, send } from "./verbs/change"
import { list, watch } from "./verbs/list"
import { open } from "./verbs/open"
import { show, timeline } from "./verbs/read"
import { recover } from "./verbs/recover"

export interface Endpoint {
  readonly url: string
  /** Only a private server has it. */
  readonly pid?: number
}

/** opencode's own functions for reaching a server. */
export interface Host {
  readonly command: string
  /** Without a server or `standalone`, it starts the background service if that is not running. */
  readonly resolve: (flags: { server?: string; standalone?: boolean }) => Effect.Effect<{ endpoint: Endpoint }, Error>
  /** The background service, if it is running. */
  readonly discover: Effect.Effect<Endpoint | undefined, Error>
  readonly client: (endpoint: Endpoint) => OpenCodeClient
}

const VERBS: { [Name in Verb]: (context: Context, input: Input<Name>, url: string) => Promise<void> } = {
  list,
  watch,
  open,
  show,
  timeline,
  recover,
  send,
  fork,
  cancel,
  remove,
}

/** The verbs that change something, with the tool that an agent has for the same. */
const TOOLS: Partial<Record<Verb, string>> = {
  send: "subagent_send",
  fork: "subagent_fork",
  cancel: "subagent_cancel",
  remove: "subagent_remove",
}

type Flags = Command.Command.Config.Infer<typeof connection>

const connect = Effect.fnUntraced(function* (host: Host, verb: Verb, { standalone, ...given }: Flags) {
  const server = Option.getOrUndefined(given.server)
  const resolve = (flags: Parameters<Host["resolve"]>[0]) => Effect.map(host.resolve(flags), (found) => found.endpoint)
  if (server !== undefined && !standalone)
    return yield* Effect.mapError(
      resolve({ server }),
      (error) => new Error(`${error.message}\nCheck the server, or leave out --server to use this machine's sessions.`),
    )
  if (standalone || TOOLS[verb]) return yield* resolve({ server, standalone })
  const service = yield* host.discover
  if (service) return service
  if (verb === "watch")
    return yield* Effect.fail(
      new Error(
        `The background service is not running. Pass --server <url> to watch another server, or see what is stored with: ${host.command} subagent list`,
      ),
    )
  // A service that starts resumes every unfinished session, and that costs money. A private server resumes none.
  return yield* resolve({ standalone: true })
})

export const main = <Name extends Verb>(host: Host, verb: Name, input: Input<Name> & Flags) =>
  Effect.gen(function* () {
    // opencode sets this for the commands that an agent runs.
    if (TOOLS[verb] && process.env.OPENCODE_SESSION_ID)
      return yield* Effect.fail(
        new Error(
          `This is an agent's shell, so nothing was done. Use the ${TOOLS[verb]} tool, which follows your rules.`,
        ),
      )
    const endpoint = yield* connect(host, verb, input)
    const options = {
      client: host.client(endpoint),
      command: host.command,
      directory: process.cwd(),
      owned: endpoint.pid !== undefined,
    }
    yield* Effect.tryPromise({
      try: (signal) => VERBS[verb](context({ ...options, signal }), input, endpoint.url),
      catch: (error) => error,
    })
  }).pipe(
    Effect.catch((error) =>
      Effect.sync(() => {
        if (error instanceof ClosedError) return
        remark(explain(error, host.command))
        process.exitCode = 1
      }),
    ),
  )
