import type { OpenCodeClient } from "@opencode/client/promise"
import type { Command } from "effect/cli"
import { Subagent } from "#api/subagent"
import { clipTitle } from "#tui/subagents/text"
import type { Verb, verbs } from "./spec"

export type Input<Name extends Verb> = Command.Command.Config.Infer<(typeof verbs)[Name]["params"]>

export interface Options {
  readonly client: OpenCodeClient
  /** What the user types to run this binary. */
  readonly command: string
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

export const titleOf = (title: string | undefined, width = 50): string => clipTitle(title ?? "Untitled", width)

/** The one session that an ID, or its start or end, names. */
export async function find({ rpc, here, command }: Context, id: string): Promise<Subagent.Found> {
  const { sessions } = await rpc.find({ id: id.trim() }, here)
  const [first, second] = sessions
  if (!first)
    throw new Error(
      `No subagent has an ID that starts or ends with "${id}". To list them, run: ${command} subagent list --all`,
    )
  if (!second) return first
  const choices = sessions.map((each) => `  ${each.sessionID}  ${titleOf(each.title)}`)
  throw new Error([`"${id}" fits several sessions. Give more of the ID, such as its end:`, ...choices].join("\n"))
}

/** The same for a verb that cannot take a root. */
export async function findSubagent(context: Context, id: string): Promise<Subagent.Found> {
  const found = await find(context, id)
  if (found.parentID) return found
  const list = `${context.command} subagent list ${found.sessionID}`
  throw new Error(`${found.sessionID} is a root session, not a subagent. To list its subagents, run: ${list}`)
}

/** What to tell a person of an error of ours, of the RPC or of the client. */
export function explain(error: unknown, command: string): string {
  const { type, reason, message = String(error) }: Partial<Record<string, string>> = Object(error)
  if (type === "rpc.unavailable" || type === "rpc.method_not_found")
    return [
      "The server is stock opencode or an older build, or its config turns off the plugin opencode.tool.supervise.",
      `If it is the background service, replace it with: ${command} service restart`,
      "To use a private server instead, pass --standalone.",
    ].join("\n")
  return reason === "Transport" ? "The connection to the server was lost. Check that it runs, and try again." : message
}
