export * as SubagentChanges from "./changes.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect } from "effect"
import path from "node:path"
import type { Host } from "../host/host.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"
import { SubagentCallInput } from "./call-input.js"
import { SubagentFiles } from "./files.js"
import { SubagentHistory } from "./history.js"

// The list of files takes at most this many bytes of a status record.
const ROOM = 12_000

/** The files that a call changes, if it succeeds. Those that a shell command changes are not known. */
export const ofCall = (tool: string, input: Parameters<typeof SubagentFiles.change>[1]): string[] =>
  (SubagentFiles.change(tool, input)?.paths ?? []).map((file) => path.normalize(file))

/** The files that the finished calls in these messages changed, oldest first. */
export const within = (messages: readonly SessionMessage.Info[]): string[] => [
  ...new Set(
    messages
      .flatMap(SubagentHistory.toolCalls)
      .filter((call) => call.state.status === "completed")
      .flatMap((call) => ofCall(call.name, SubagentCallInput.of(call))),
  ),
]

/** The same for a whole history. The messages that a fork copied are left out, since they are its source's work. */
export const ofHistory = Effect.fnUntraced(function* (sessions: Host.Sessions, row: SubagentRows.Row) {
  const own = (message: SessionMessage.Info) => !row.forkedFrom || SubagentHistory.createdAt(message) >= row.created
  const pages: string[][] = []
  const at: { before?: SessionMessage.ID; more: boolean } = { more: true }
  while (at.more) {
    const { messages, more } = yield* SubagentHistory.page(sessions, { sessionID: row.id, before: at.before })
    pages.push(within(messages.filter(own)))
    Object.assign(at, { before: messages[0]?.id, more: more && messages.every(own) })
  }
  return [...new Set(pages.toReversed().flat())]
})

/** As many of these files as fit, as fields of a status record. */
export function fields(files: readonly string[]) {
  const all = [...new Set(files)].map((file) => SubagentText.excerpt(file, 1000))
  const shown = SubagentText.fitting(all.map(SubagentText.json), SubagentText.PAGE.bytes - ROOM)
  return {
    ...(all.length > 0 && { files: all.slice(0, shown) }),
    ...(all.length > shown && { moreFiles: all.length - shown }),
  }
}
