export * as SubagentChanges from "./changes.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect } from "effect"
import path from "node:path"
import type { Host } from "../host/host.js"
import type { RunState } from "../run/state.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"
import { SubagentCallInput } from "./call-input.js"
import { SubagentFiles } from "./files.js"
import { SubagentHistory } from "./history.js"

// The list of files takes at most this many bytes of a status record.
const ROOM = 12_000
// Going back from a run's first step, there are its prompt, the end of the run before, and that one's last step.
const BETWEEN_RUNS = 3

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

export const ofRun = (run: RunState.Run | undefined): SubagentRows.Stretch | undefined =>
  run?.steps && { ...run.steps, files: run.files }

/**
 * The files of a whole history. Only what no known stretch covers is read, such as a run that a crash cut off or that
 * stock opencode made. The messages that a fork copied are left out, since they are its source's work.
 */
export const ofHistory = Effect.fnUntraced(function* (
  sessions: Host.Sessions,
  row: SubagentRows.Row,
  open?: RunState.Run,
) {
  const own = (message: SessionMessage.Info) => !row.forkedFrom || SubagentHistory.createdAt(message) >= row.created
  const stretches = [...SubagentRows.runs(row).map((run) => run.stretch), ofRun(open), row.ledger.stretch]
  const known = new Map(stretches.flatMap((each) => (each ? [[each.last, each]] : [])))
  const pages: (readonly string[])[] = []
  const at: SubagentHistory.Range & { more: boolean; last?: SessionMessage.ID } = { limit: BETWEEN_RUNS, more: true }
  while (at.more) {
    const { before, limit } = at
    const { messages, more } = yield* SubagentHistory.page(sessions, { sessionID: row.id, before, limit })
    const index = messages.findLastIndex(({ id }) => known.has(id))
    const met = messages[index] && known.get(messages[index].id)
    if (met) known.delete(met.last)
    // The last step of a stretch may have been open then.
    pages.push([...(met?.files ?? []), ...within(messages.slice(Math.max(0, index)).filter(own))])
    at.last ??= messages.at(-1)?.id
    if (met) Object.assign(at, { before: met.first, limit: BETWEEN_RUNS, more: met.first !== undefined })
    else Object.assign(at, { before: messages[0]?.id, limit: undefined, more: more && messages.every(own) })
  }
  const found = new Set(pages.toReversed().flat())
  // A stretch may be out of reach: undone, behind a damaged message, or on stock before a compaction.
  const unreached = [...known.values()].flatMap(({ files }) => files.filter((file) => !found.has(file)))
  return { last: at.last, files: [...new Set([...unreached, ...found])] }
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
