import { resolve } from "node:path"
import { parseArgs, type ParseArgsConfig } from "node:util"
import { BuildError, messageOf } from "#patcher/error"

export const text = { type: "string" } as const
export const flag = { type: "boolean" } as const

/** A script's options and up to `most` other arguments. `--help` prints the usage and exits; a mistake throws it. */
export function parse<Options extends NonNullable<ParseArgsConfig["options"]>>(
  usage: string,
  options: Options,
  most = 0,
) {
  helpIfAsked(usage)
  try {
    refuseKeptByNpm(Object.keys(options))
    const parsed = parseArgs({ options, allowPositionals: most > 0 })
    const empty = Object.entries(parsed.values).find(([, value]) => value === "")
    if (empty) throw new Error(`--${empty[0]} needs a value`)
    if (parsed.positionals.length > most) throw new Error(`Unexpected argument '${parsed.positionals[most]}'`)
    return parsed
  } catch (error) {
    throw new BuildError(`${messageOf(error)}\n${usage}`)
  }
}

export function helpIfAsked(usage: string) {
  if (!process.argv.includes("--help") && !process.argv.includes("-h")) return
  console.log(usage)
  process.exit(0)
}

/** npm takes an option that stands before `--` as its own, and runs the script without it: a `--dry-run` would be real. */
export function refuseKeptByNpm(names: readonly string[]) {
  const kept = names.find((name) => process.env[`npm_config_${name.replaceAll("-", "_")}`])
  if (kept)
    throw new BuildError(
      `npm kept --${kept} for itself. Put \`--\` before the options, or take "${kept}" out of npm's config if it is there.`,
    )
}

/** npm runs scripts in the project's folder, but paths are meant from where the user is. */
export const typed = (path: string) => resolve(process.env.INIT_CWD ?? "", path)
