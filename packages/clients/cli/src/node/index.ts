// The commands that need no binary of ours: `setup`, `doctor`, and `subagent` for stock opencode with the plugin.
import { Effect, Option, Runtime } from "effect"
import { CliConfig, Command, Flag, GlobalFlag } from "effect/cli"
import { main, reported, withServer } from "../main"
import { connection, format, markingText, verbs, type Verb } from "../spec"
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

/** A signal interrupts the command, which then ends its private server and restores the terminal. */
const runMain = Runtime.makeRunMain(({ fiber, teardown }) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => fiber.interruptUnsafe())
  fiber.addObserver((exit) => teardown(exit, (code) => process.exit(code || process.exitCode)))
})

export function run(install: Install) {
  const subagent = Command.make("subagent").pipe(
    Command.withDescription("See, rescue and stop subagents"),
    Command.withSubcommands(Object.keys(verbs).map((verb) => verbCommand(install, verb as Verb))),
  )
  const command = Command.make(COMMAND).pipe(
    Command.withDescription(DESCRIPTION),
    Command.withSubcommands([setupCommand(install), doctorCommand(install), subagent]),
  )
  const program = Command.runWith(command, { version: install.version })(markingText(process.argv.slice(2))).pipe(
    Effect.scoped,
    Effect.provide(CliConfig.layer({ builtIns: [GlobalFlag.Help] })),
  )
  // The rest of a command's environment is for prompts and for flags that open files, and we have neither. The package
  // that provides it must match the version of Effect, which an install takes from opencode's client.
  runMain(program as Effect.Effect<void, unknown>)
}
