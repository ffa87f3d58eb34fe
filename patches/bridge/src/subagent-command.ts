import type { OpenCodeClient } from "@opencode/client/promise"
import { Effect, type Context } from "effect"
import { Command } from "effect/cli"
import type { Endpoint, Host as Ways } from "#cli/main"
import { connection, markingText, verbs, wait, type Verb } from "#cli/spec"
import { command } from "./stock/command"
import { found } from "./stock/store"
import { uninstall, updater, upgrade } from "./stock/updates"
import { label } from "./stock/version"

type Spec = Command.Command<string, never, unknown>

/** A command as opencode describes it. */
interface Node {
  readonly name: string
  readonly spec: Spec
  readonly commands: Readonly<Record<string, Node>>
  readonly aliases: readonly Node[]
}

type Handler = (input: never) => Effect.Effect<unknown, unknown>

/** Loads the handler of the command that has this spec. */
interface Loader {
  readonly spec: Spec
  readonly load: () => Promise<{ readonly default: Handler }>
}

type Start = (root: Node, loaders: readonly Loader[], options: { version: string }) => Effect.Effect<unknown, unknown>

interface Host {
  readonly make: (name: string, options: object) => Node
  readonly updater: Context.Key<never, object>
  // These are there once the handler of `session list` is loaded.
  readonly resolve: Ways["resolve"]
  readonly options: () => Effect.Effect<object, Error>
  readonly service: {
    readonly discover: (options: object) => Ways["discover"]
    readonly headers: (endpoint: Endpoint) => object
  }
  readonly client: (options: { baseUrl: string; headers: object }) => OpenCodeClient
}

/** The flags of ours that this process's `run` was given. opencode's handler passes on only its own. */
export const runFlags: { wait?: boolean } = {}

/** Starts opencode's command line with our commands in it, and without its ways to replace this build. */
export const commandLine =
  (start: Start, host: Host): Start =>
  (root, theirs, options) => {
    const loadTheirs = (...path: string[]) => {
      const { spec } = at(root, ...path)
      const loader = theirs.find((each) => each.spec === spec)
      if (!loader) throw new Error(`opencode has no handler for: ${path.join(" ")}`)
      return loader.load()
    }
    process.argv.push(...markingText(process.argv.splice(2)))
    const subagent = subagentCommand(host)
    const run = { ...at(root, "run"), spec: Command.withSharedFlags(at(root, "run").spec, { wait }) }

    // opencode takes the first loader that it finds for a command.
    const loaders = [
      ...Object.values(subagent.commands).flatMap((verb) =>
        handle(verb, async () => {
          await loadTheirs("session", "list")
          return verbHandler(verb.name as Verb, host)
        }),
      ),
      ...handle(run, async () => {
        const handler = (await loadTheirs("run")).default
        return (input: typeof runFlags) => {
          runFlags.wait = input.wait
          return handler(input as never)
        }
      }),
      ...handle(at(root, "upgrade"), async () => upgrade),
      ...handle(at(root, "uninstall"), async () => uninstall),
      ...theirs,
    ]
    const commands = Object.values({ ...root.commands, run }).flatMap((each) =>
      each.name === "session" ? [each, subagent] : [each],
    )
    const ours = { ...root, commands: Object.fromEntries(commands.map((each) => [each.name, each])) }
    return start(ours, loaders.map(mindingStore), { ...options, version: label(options.version) }).pipe(
      Effect.updateService(host.updater, updater),
    )
  }

const at = (root: Node, ...path: string[]) =>
  path.reduce((node, name) => {
    const child = node.commands[name]
    if (!child) throw new Error(`opencode has no command: ${path.join(" ")}`)
    return child
  }, root)

const handle = (node: Node, load: () => Promise<Handler>): Loader[] =>
  [node, ...node.aliases].map(({ spec }) => ({ spec, load: async () => ({ default: await load() }) }))

function subagentCommand(host: Host) {
  const commands = Object.entries(verbs).map(([name, { description, params }]) =>
    host.make(name, { description, params: { ...params, ...connection } }),
  )
  return host.make("subagent", { description: "See, rescue and stop subagents", commands })
}

async function verbHandler(verb: Verb, host: Host): Promise<Handler> {
  const { main } = await import("#cli/main")
  const ways: Ways = {
    command: command(),
    resolve: host.resolve,
    discover: Effect.flatMap(host.options(), (options) => host.service.discover({ ...options, version: undefined })),
    client: (endpoint) => host.client({ baseUrl: endpoint.url, headers: host.service.headers(endpoint) }),
  }
  return (input) => main(ways, verb, input)
}

/** Before any command, says what there is to say about the store. */
const mindingStore = ({ spec, load }: Loader): Loader => ({
  spec,
  load: async () => {
    const { notice, refusal } = found
    if (refusal) return { default: () => Effect.fail(new Error(refusal)) }
    if (notice) process.stderr.write(`${notice}\n`)
    return load()
  },
})
