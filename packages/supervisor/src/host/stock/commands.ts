export * as StockCommands from "./commands.js"

import type { Session } from "@opencode/schema/session"
import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect } from "effect"
import type { Hooks } from "#api/hooks"
import type { Event } from "#api/powers"

// Stock does not tell a plugin that a command has started a child in the background. But such a child gets the first
// prompt of a subagent, and no tool call has named it.
const FIRST_PROMPT = "You are a subagent spawned by another session."

export function make(hooks: Hooks.Interface, get: (sessionID: Session.ID) => Effect.Effect<Session.Info | undefined>) {
  const named = new Set<unknown>()

  const announce = Effect.fnUntraced(function* (id: Session.ID, promptID: string) {
    const { parentID: sessionID, title = "Command", agent } = (yield* get(id)) ?? {}
    if (!sessionID) return
    const noticeID = `${promptID}r` as SessionMessage.ID
    yield* hooks.trigger("job.background", { id, type: "subagent", title, running: true, noticeID, sessionID, agent })
    // There is no report to wait for under that ID.
    yield* hooks.trigger("synthetic", { id: noticeID, sessionID, text: "" })
  })

  function see({ type, data }: Event): Effect.Effect<void> | undefined {
    if (type === "session.tool.progress") return void named.add(data.metadata.sessionID)
    if (type !== "session.inbox.enqueued" || data.item.type !== "user" || named.delete(data.sessionID)) return
    return data.item.payload.text.startsWith(FIRST_PROMPT) ? announce(data.sessionID, data.inboxID) : undefined
  }

  return { see }
}
