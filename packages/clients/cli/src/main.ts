import type { OpenCodeClient } from "@opencode/client/promise"
import { Effect, Option } from "effect"
import type { Command } from "effect/cli"
import { context, type Context, type Input } from "./context"
import type { Endpoint } from "./endpoint"
import { ClosedError, explain, remark } from "./output"
import type { connection, Verb } from "./spec"
import { cancel, fork, remove, send } from "./verbs/change"
import { apply, diff, undo } from "./verbs/files"
import { list, watch } from "./verbs/list"
import { open } from "./verbs/open"
import { show } from "./verbs/read"
import { timeline } from "./verbs/timeline"
import { recover } from "./verbs/recover"
import { answer, dismiss, retry } from "./verbs/remedy"

export type { Endpoint }

/** The ways to reach a server: opencode's own in our binary, and node/host.ts under Node. */
export interface Host {
  readonly command: string
  /** The user works with stock opencode and the plugin, so `command` is not what starts their opencode. */
  readonly stock?: boolean
  /** Without a server or `standalone`, it starts the background service if that is not running. */
  readonly resolve: (flags: { server?: string; standalone?: boolean }) => Effect.Effect<{ endpoint: Endpoint }, Error>
  /** The background service, if it is running. */
  readonly discover: Effect.Effect<Endpoint | undefined, Error>
  readonly client: (endpoint: Endpoint) => OpenCodeClient
}

const VERBS: { [Name in Verb]: (context: Context, input: Input<Name>, endpoint: Endpoint) => Promise<void> } = {
  list,
  watch,
  open,
  show,
  timeline,
  recover,
  send,
  retry,
  dismiss,
  answer,
  fork,
  cancel,
  remove,
  diff,
  undo,
  apply,
}

/** The verbs that change something, with the tool that an agent has for the same. */
const TOOLS: Partial<Record<string, string>> = {
  send: "subagent_send",
  retry: "subagent_send",
  fork: "subagent_fork",
  cancel: "subagent_cancel",
  remove: "subagent_remove",
  undo: "subagent_changes",
  apply: "subagent_changes",
}

/** The verbs that no agent has. */
const PERSONAL: Partial<Record<string, string>> = {
  answer: "Only the user answers an ask. To answer a subagent's question to you, use the subagent_send tool.",
  dismiss: "Only the user dismisses a subagent's trouble.",
}

/** What an agent is to do in place of a verb that is not for it. */
const instead = (verb: string) =>
  PERSONAL[verb] ?? (TOOLS[verb] && `Use the ${TOOLS[verb]} tool, which follows your rules.`)

type Flags = Command.Command.Config.Infer<typeof connection>

const connect = Effect.fnUntraced(function* (host: Host, verb: string, { standalone, ...given }: Flags) {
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

/** Prints a failure for a person, and sets the exit code. */
export const reported = (host: Pick<Host, "command" | "stock">) => (command: Effect.Effect<void, unknown>) =>
  Effect.catch(command, (error) =>
    Effect.sync(() => {
      if (error instanceof ClosedError) return
      remark(explain(error, host.command, host.stock))
      process.exitCode = 1
    }),
  )

/** Runs a command on the server that its flags choose. */
export const withServer = (
  host: Host,
  verb: string,
  flags: Flags,
  run: (context: Context, endpoint: Endpoint) => Promise<void>,
) =>
  Effect.gen(function* () {
    // opencode sets this for the commands that an agent runs.
    if (instead(verb) && process.env.OPENCODE_SESSION_ID)
      return yield* Effect.fail(new Error(`This is an agent's shell, so nothing was done. ${instead(verb)}`))
    const endpoint = yield* connect(host, verb, flags)
    const options = {
      client: host.client(endpoint),
      command: host.command,
      opencode: host.stock ? "opencode" : host.command,
      directory: process.cwd(),
      owned: endpoint.pid !== undefined,
    }
    yield* Effect.tryPromise({
      try: (signal) => run(context({ ...options, signal }), endpoint),
      catch: (error) => error,
    })
  }).pipe(reported(host))

export const main = <Name extends Verb>(host: Host, verb: Name, input: Input<Name> & Flags) =>
  withServer(host, verb, input, (context, endpoint) => VERBS[verb](context, input, endpoint))
