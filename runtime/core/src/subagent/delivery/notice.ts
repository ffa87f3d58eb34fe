export * as SubagentNotice from "./notice.js"

import { Effect } from "effect"
import type { Job } from "#host/job"
import type { Session } from "#host/session"
import type { SubagentRows } from "../store/rows.js"

export type Recovery = Extract<Job.Recovery, { kind: "subagent" }>

export interface Notice {
  readonly state: "completed" | "error" | "cancelled" | "stalled"
  readonly text: string
}

/** Keeps a child's text from opening or closing a notice. Everything else stays as it is. */
export const escape = (text: string): string => text.replace(/<(\/?subagent)/gi, "&lt;$1")

/** Who tells whom, for a child that no tool call is describing. */
export const recovery = (row: SubagentRows.Row, parentSessionID: Session.ID): Recovery => ({
  kind: "subagent",
  parentSessionID,
  childSessionID: row.id,
  agent: row.ledger.agentName ?? row.agent ?? "subagent",
  description: row.title ?? "subagent",
})

/** Puts a notice in the parent's inbox, once for each `id`. A parent that is gone gets nothing. */
export const send = (
  sessions: Session.Interface,
  about: Recovery,
  notice: Notice & { readonly id?: string; readonly wake: boolean },
): Effect.Effect<void> => {
  const description = escape(about.description).replaceAll('"', "&quot;")
  return sessions
    .synthetic({
      ...(notice.id && { id: notice.id }),
      sessionID: about.parentSessionID,
      resume: notice.wake,
      description: about.description,
      text: `<subagent sessionID="${about.childSessionID}" state="${notice.state}" description="${description}">\n${escape(notice.text)}\n</subagent>`,
      metadata: { source: "subagent", childID: about.childSessionID, agent: about.agent, state: notice.state },
    })
    .pipe(
      Effect.catchTag("Session.NotFoundError", () => Effect.void),
      Effect.orDie,
      Effect.asVoid,
    )
}
