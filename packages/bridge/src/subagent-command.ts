import type { OpenCodeClient } from "@opencode/client/promise"
import { Effect } from "effect"
import type { Endpoint, Host } from "#cli/main"
import { connection, verbs, wait, type Verb } from "#cli/spec"
import { command } from "./stock/command"

/** A command as opencode describes it. */
interface Node {
  readonly name: string
}

/** Puts `subagent` after `session`. */
export function commands(theirs: readonly Node[], host: { make: (name: string, options: object) => Node }) {
  const children = Object.entries(verbs).map(([name, { description, params }]) =>
    host.make(name, { description, params: { ...params, ...connection } }),
  )
  const ours = host.make("subagent", { description: "See, rescue and stop subagents", commands: children })
  return theirs.flatMap((each) => (each.name === "session" ? [each, ours] : [each]))
}

interface Connections {
  readonly resolve: Host["resolve"]
  readonly options: () => Effect.Effect<object, Error>
  readonly service: {
    readonly discover: (options: object) => Host["discover"]
    readonly headers: (endpoint: Endpoint) => object
  }
  readonly client: (options: { baseUrl: string; headers: object }) => OpenCodeClient
}

/** Adds a loader for each verb to opencode's own. */
export function handlers(theirs: { readonly session: { readonly list: () => Promise<unknown> } }, host: Connections) {
  const load = (verb: Verb) => async () => {
    // The host's values are in the modules of `session list`, which opencode too loads only when they are needed.
    const [{ main }] = await Promise.all([import("#cli/main"), theirs.session.list()])
    const ways: Host = {
      command: command(),
      resolve: host.resolve,
      discover: Effect.flatMap(host.options(), (options) => host.service.discover({ ...options, version: undefined })),
      client: (endpoint) => host.client({ baseUrl: endpoint.url, headers: host.service.headers(endpoint) }),
    }
    return { default: (input: never) => main(ways, verb, input) }
  }
  return { ...theirs, subagent: Object.fromEntries(Object.keys(verbs).map((verb) => [verb, load(verb as Verb)])) }
}

export const waitFlag = () => wait

export const waitValue = (host: { readonly input: { readonly wait?: boolean } }) => host.input.wait
