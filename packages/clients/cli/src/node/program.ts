import spawn from "cross-spawn"

/** An opencode that this machine can start. */
export interface Program {
  readonly command: string
  readonly version: string
}

/** What a program prints, or nothing if it is not there or fails. */
export function output(command: string, ...args: string[]) {
  const result = spawn.sync(command, args, { encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] })
  return result.status === 0 ? result.stdout.trim() : undefined
}

/** A preview has the version 0.0.0, whatever it is a preview of. */
export const isTooOld = ({ version }: Program) => Number.parseInt(version) < 2 && !version.startsWith("0.0.0-")

/** Such an opencode does not start with `plugins` in its config. */
export const rejectsPlugins = (program: Program) =>
  isTooOld(program) && program.version.localeCompare("1.18.16", "en", { numeric: true }) < 0

export function programAt(command: string): Program | undefined {
  const version = output(command, "--version")?.match(/\d+\.\d+\S*/)?.[0]
  return version === undefined ? undefined : { command, version }
}

/** opencode 2 is also installed as `opencode2`, for those who keep opencode 1 beside it. */
export const findProgram = (first: Program | undefined): Program | undefined =>
  first && Number.parseInt(first.version) >= 2 ? first : (programAt("opencode2") ?? first)
