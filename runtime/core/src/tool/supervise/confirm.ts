export * as SuperviseConfirm from "./confirm.js"

import type { Tool } from "@opencode/schema/tool"
import { Effect } from "effect"
import type { SubagentRows } from "../../subagent/store/rows.js"
import { SubagentStop } from "../../subagent/stop.js"
import { SubagentText } from "../../subagent/text.js"
import { SuperviseAccess } from "./access.js"
import { SuperviseOutput } from "./output.js"

// What a person agrees to lose. A notice between two of the sessions is nobody's input.
const atStake = (work: SubagentStop.Work) =>
  [...work.sessions, ...work.queued.filter((item) => item.type === "user")].map(({ id }) => id)

const shell = ({ command }: SubagentStop.Work["shells"][number]) => `shell ${SubagentText.quote(command, 200)}`

const message = (item: SubagentStop.Work["queued"][number]) =>
  `${item.id} from the inbox of ${item.sessionID}: ${SubagentText.json(SuperviseOutput.inboxExcerpt(item))}`

const lines = (work: SubagentStop.Work, stop: string, drop: string) => [
  ...[...work.running, ...work.claimed].map((row) => `${stop} ${SuperviseAccess.label(row)}`),
  ...work.shells.map((each) => `${stop} ${shell(each)}`),
  ...work.queued.map((item) => `${drop} ${message(item)}`),
]

/** Asks, and then stops a subtree. Gives what it ended, and the lines that tell the model of that and of what is left. */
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
      if (action === "subagent_cancel" && SubagentStop.isEmpty(work)) return { ended: work, report: notes, left: [] }
      if (atStake(work).every((id) => approved.has(id))) {
        const { ended, left } = yield* stop.subtree(row.id, context.sessionID)
        // A deletion takes runs, claims and inboxes with it.
        const lasting = action === "subagent_remove" ? { ...left, running: [], claimed: [], queued: [] } : left
        const report = [...notes, ...lines(ended, "Stopped", "Dropped")]
        return { ended, report, left: lines(lasting, "Could not stop", "Could not drop") }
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
