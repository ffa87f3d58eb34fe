export * as SuperviseStopped from "./stopped.js"

import { SubagentAccess } from "../control/access.js"
import type { SubagentCancel } from "../control/cancel.js"
import { SubagentWork } from "../control/work.js"
import { SubagentText } from "../text.js"

export const message = (item: SubagentWork.Work["queued"][number]): string =>
  `${item.id} from the inbox of ${item.sessionID}: ${SubagentText.json(SubagentWork.inboxExcerpt(item))}`

const lines = (work: SubagentWork.Work, stop: string, drop: string) => [
  ...[...work.running, ...work.claimed].map((row) => `${stop} ${SubagentAccess.label(row)}`),
  ...work.shells.map(({ command }) => `${stop} shell ${SubagentText.quote(command, 200)}`),
  ...work.queued.map((item) => `${drop} ${message(item)}`),
]

/** The lines that tell a model what a cancel or a remove left, and what it ended. */
export const report = ({ left, notes, ended }: SubagentCancel.Stopped): string[] => [
  ...lines(left, "Could not stop", "Could not drop"),
  ...notes,
  ...lines(ended, "Stopped", "Dropped"),
]
