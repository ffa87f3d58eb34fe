export * as SuperviseConfirm from "./confirm.js"

import type { Tool } from "@opencode/schema/tool"
import { Effect } from "effect"
import type { SubagentRows } from "../../subagent/rows.js"
import { SubagentStop } from "../../subagent/stop.js"
import { SubagentText } from "../../subagent/text.js"
import { SuperviseAccess } from "./access.js"
import { SuperviseOutput } from "./output.js"

// What a person agrees to lose. A notice between two of the sessions is nobody's input.
const atStake = (work: SubagentStop.Work) =>
  [...work.sessions, ...work.queued.filter((item) => item.type === "user")].map(({ id }) => id)

const report = (ended: SubagentStop.Work) => [
  ...[...ended.running, ...ended.claimed].map((row) => `Stopped ${SuperviseAccess.label(row)}`),
  ...ended.shells.map((shell) => `Stopped shell ${SubagentText.quote(shell.command, 200)}`),
  ...ended.queued.map(
    (item) =>
      `Dropped ${item.id} from the inbox of ${item.sessionID}: ${SubagentText.json(SuperviseOutput.inboxExcerpt(item))}`,
  ),
]

/** Asks, and then stops a subtree. Gives what it ended, and the lines that tell the model. */
export const make = Effect.gen(function* () {
  const access = yield* SuperviseAccess.make
  const stop = yield* SubagentStop.make

  return Effect.fnUntraced(function* (
    context: Tool.Context,
    action: "subagent_cancel" | "subagent_remove",
    row: SubagentRows.Row,
  ) {
    const approved = new Set<string>()
    // An answer covers what its ask named. If more has come since, ask again.
    while (true) {
      const work = yield* stop.survey(row.id)
      if (work.sessions.length === 0) return yield* SuperviseAccess.deleted(row.id)
      const notes = yield* SuperviseAccess.takeOver(work.claimed)
      if (action === "subagent_cancel" && SubagentStop.isEmpty(work)) return { ended: work, report: notes }
      if (atStake(work).every((id) => approved.has(id))) {
        const ended = yield* stop.subtree(row.id, context.sessionID)
        return { ended, report: [...notes, ...report(ended)] }
      }
      yield* access.permit(context, action, SuperviseAccess.agentOf(row), {
        ...SuperviseAccess.about(row),
        descendants: work.sessions.length - 1,
        queued: work.queued.length,
        shells: work.shells.length,
        running: work.running.length + work.claimed.length,
      })
      for (const id of atStake(work)) approved.add(id)
    }
  })
})
