import type { OpenCodeClient } from "@opencode/client/promise"
import type { Command } from "effect/cli"
import { Subagent } from "#api/subagent"
import type { Verb, verbs } from "./spec"

export type Input<Name extends Verb> = Command.Command.Config.Infer<(typeof verbs)[Name]["params"]>

export interface Options {
  readonly client: OpenCodeClient
  /** What the user types to run this program. */
  readonly command: string
  /** What they type to start their opencode, if that is another program. */
  readonly opencode?: string
  readonly directory: string
  /** The server is this process's own, and ends with it. */
  readonly owned: boolean
  readonly signal?: AbortSignal
}

export type Context = ReturnType<typeof context>

/** What a verb works with. `here` is the last argument of a call. */
export const context = (options: Options) => ({
  ...options,
  rpc: options.client.rpc(Subagent.Rpc),
  here: { location: { directory: options.directory }, signal: options.signal },
})
