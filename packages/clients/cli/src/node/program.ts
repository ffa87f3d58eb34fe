import spawn from "cross-spawn"
import type { Install } from "./install"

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

export const isTooOld = ({ version }: Program) => Number.parseInt(version) < 2

/** opencode 2 is also installed as `opencode2`, for those who keep opencode 1 beside it. */
export function findProgram({ binary }: Pick<Install, "binary"> = {}): Program | undefined {
  const at = (command: string) => {
    const version = output(command, "--version")?.match(/\d+\.\d+\S*/)?.[0]
    return version === undefined ? undefined : { command, version }
  }
  const first = at(binary ?? "opencode")
  return first && !isTooOld(first) ? first : (at("opencode2") ?? first)
}
