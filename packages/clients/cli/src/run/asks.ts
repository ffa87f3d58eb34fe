import type { OpenCodeClient } from "@opencode/client/promise"
import type { Subagent } from "#api/subagent"

/** Keeps a line on what this run did to a session, for the list at its end. */
export type Note = (sessionID: string, line: string) => void

/**
 * `opencode run` answers each new ask in its tree, but looks for open ones only in its own session. With this client it
 * finds those of the subagents too, and what it refuses is noted.
 */
export function answering(
  client: OpenCodeClient,
  subagents: () => Promise<readonly Subagent.Status[]>,
  note: Note,
): OpenCodeClient {
  const { permission, session } = client
  const { form } = session

  const everywhere =
    <Ask>(list: (input: { sessionID: string }) => Promise<readonly Ask[]>) =>
    async (own: { sessionID: string }) => {
      const asking = (await subagents().catch(() => [])).filter((status) => status.needsInput)
      const lists = [own, ...asking].map(({ sessionID }) => list({ sessionID }).catch(() => []))
      return (await Promise.all(lists)).flat()
    }

  const reply: typeof permission.reply = async (input, ...rest) => {
    const { sessionID, requestID, decision } = input
    const open = decision === "reject" ? await permission.list({ sessionID }).catch(() => []) : []
    const ask = open.find(({ id }) => id === requestID)
    if (ask) note(sessionID, `rejected: ${ask.action} (${ask.resources.join(", ")})`)
    return permission.reply(input, ...rest)
  }

  const cancel: typeof form.cancel = (input, ...rest) => {
    note(input.sessionID, "its question got no answer")
    return form.cancel(input, ...rest)
  }

  return {
    ...client,
    permission: { ...permission, reply, list: everywhere(permission.list) },
    session: { ...session, form: { ...form, cancel, list: everywhere(form.list) } },
  }
}
