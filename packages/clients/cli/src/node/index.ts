// The commands that need no binary of ours: `setup`, `doctor`, and `subagent` for stock opencode with the plugin.
import {
  NodeChildProcessSpawner,
  NodeFileSystem,
  NodePath,
  NodeRuntime,
  NodeStdio,
  NodeTerminal,
} from "@effect/platform-node-shared"
import { Effect, Layer, Option } from "effect"
import { CliConfig, Command, Flag, GlobalFlag } from "effect/cli"
import { main, reported, withServer } from "../main"
import { connection, format, verbs, type Verb } from "../spec"
import { doctor } from "./doctor"
import { makeHost } from "./host"
import { COMMAND, type Install } from "./install"
import { setup } from "./setup"

const DESCRIPTION = `See, rescue and stop the subagents of opencode.
  With any other arguments, or none, this starts our own build of opencode. Its first start downloads and builds it.`

const setupCommand = (install: Install) =>
  Command.make(
    "setup",
    {
      remove: Flag.Boolean("remove").pipe(Flag.withDescription("Take the plugin out again"), Flag.withDefault(false)),
      config: Flag.String("config").pipe(
        Flag.withDescription("Change this file, not your global config"),
        Flag.optional,
      ),
    },
    ({ remove, config }) =>
      Effect.tryPromise({
        try: () => setup(install, { remove, config: Option.getOrUndefined(config) }),
        catch: (error) => error,
      }).pipe(reported({ command: COMMAND })),
  ).pipe(Command.withDescription("Add the plugin to your opencode config"))

const doctorCommand = (install: Install) =>
  Command.make("doctor", { format, ...connection }, (input) =>
    Effect.flatMap(makeHost(install), (host) =>
      withServer(host, "doctor", input, (context, endpoint) => doctor(install, context, input, endpoint)),
    ),
  ).pipe(Command.withDescription("Say what serves and supervises this folder, its settings, and what is wrong"))

const verbCommand = (install: Install, verb: Verb) =>
  Command.make(verb, { ...verbs[verb].params, ...connection }, (input) =>
    Effect.flatMap(makeHost(install), (host) => main(host, verb, input as never)),
  ).pipe(Command.withDescription(verbs[verb].description))

const services = Layer.mergeAll(
  NodeChildProcessSpawner.layer,
  NodeStdio.layer,
  NodeTerminal.layer,
  CliConfig.layer({ builtIns: [GlobalFlag.Help] }),
).pipe(Layer.provideMerge([NodeFileSystem.layer, NodePath.layer]))

export function run(install: Install) {
  const subagent = Command.make("subagent").pipe(
    Command.withDescription("See, rescue and stop subagents"),
    Command.withSubcommands(Object.keys(verbs).map((verb) => verbCommand(install, verb as Verb))),
  )
  Command.make(COMMAND).pipe(
    Command.withDescription(DESCRIPTION),
    Command.withSubcommands([setupCommand(install), doctorCommand(install), subagent]),
    Command.run({ version: install.version }),
    Effect.scoped,
    Effect.provide(services),
    NodeRuntime.runMain,
  )
}
