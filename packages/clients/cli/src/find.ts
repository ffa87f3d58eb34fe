import type { Subagent } from "#api/subagent"
import type { Context } from "./context"
import { titleOf } from "./status"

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
