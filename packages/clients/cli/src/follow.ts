import { isSubagentEvent } from "#api/event"
import type { Subagent } from "#api/subagent"
import { isLive } from "#view/family"
import type { Context } from "./context"

/** A change in a tree. It has the record of a subagent, the new summary, or the ID of a session that is deleted. */
export interface Change {
  readonly rootSessionID?: string
  readonly deleted?: string
  readonly status?: Subagent.Status
  readonly summary?: Subagent.Tree
}

/** Connects to the event stream, and then gives the changes of every tree until `signal` aborts. */
export async function follow({ client }: Context, signal: AbortSignal | undefined): Promise<AsyncIterable<Change>> {
  const events = client.event.subscribe({ signal })[Symbol.asyncIterator]()
  await events.next()
  return (async function* () {
    for await (const event of { [Symbol.asyncIterator]: () => events }) {
      if (event.type === "session.deleted") yield { deleted: event.data.sessionID }
      if (isSubagentEvent(event, "tree")) yield { rootSessionID: event.data.rootSessionID, summary: event.data }
      if (isSubagentEvent(event, "state") || isSubagentEvent(event, "alert"))
        yield { rootSessionID: event.data.rootSessionID, status: event.data }
    }
    if (!signal?.aborted) throw new Error("The server has closed the connection. Check that it runs, and try again.")
  })()
}

export const hasEnded = ({ tree, sessions }: Subagent.Snapshot): boolean =>
  tree.state === "idle" && !sessions.some(isLive)
