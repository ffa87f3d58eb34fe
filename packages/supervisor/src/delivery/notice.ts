export * as SubagentNotice from "./notice.js"

import type { Session } from "@opencode/schema/session"
import type { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"

/** Whom a notice is about, and who gets it. */
export interface About {
  readonly parentID: Session.ID
  readonly childID: Session.ID
  /** The display name of the child's agent. */
  readonly agent: string
  readonly description: string
}

export interface Notice {
  readonly state: "completed" | "error" | "cancelled" | "stalled" | "alert" | "question"
  /** Of an alert. It is `deleted` if the notice ends no run, and only says that the subagent is gone. */
  readonly kind?: string
  readonly text: string
  /** What a person has to know besides its state. Clients show the description of a notice, and never its text. */
  readonly caption?: string
  /** How large the user lets a tool result be, and so this text. */
  readonly room?: Partial<SubagentText.Size>
}

/** Keeps a child's text from opening or closing a notice. Everything else stays as it is. */
export const escape = (text: string): string => text.replace(/<(\/?subagent)/gi, "&lt;$1")

const attribute = (text: string) =>
  SubagentText.inert(text).replaceAll('"', "&quot;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")

/** For a child that no tool call is describing. */
export const about = (row: SubagentRows.Row, parentID: Session.ID): About => ({
  parentID,
  childID: row.id,
  agent: row.ledger.agentName ?? row.agent ?? "subagent",
  description: row.title ?? "subagent",
})

/** The ID of a notice that no job gave one. It sorts by time as other message IDs do, and any server derives the same. */
export const id = (childID: string, time: number, kind = ""): string =>
  `msg_${(time * 0x1000).toString(16).slice(-12)}${childID.slice(-14)}${kind}`

/** Clients draw a message from `subagent` as the end of a run, with a link to that child. Any other notice needs a title. */
function titleOf({ state, kind }: Notice): string | undefined {
  if (state === "stalled" || state === "alert") return `Subagent alert (${kind ?? state})`
  return state === "question" ? "Subagent question" : kind && `Subagent ${kind}`
}

/** The message that the parent gets. */
export function message(about: About, notice: Notice) {
  const label = SubagentText.excerpt(about.description, 200)
  const description = attribute(label)
  const title = titleOf(notice)
  const source = title ? "subagent-alert" : "subagent"
  const shown = [title, label, notice.caption]
  const kind = notice.kind ? ` kind="${notice.kind}"` : ""
  return {
    sessionID: about.parentID,
    description: SubagentText.inert(shown.filter(Boolean).join(" · ")),
    text: `<subagent sessionID="${about.childID}" state="${notice.state}"${kind} description="${description}">\n${escape(notice.text)}\n</subagent>`,
    metadata: {
      source,
      childID: about.childID,
      agent: about.agent,
      state: notice.state,
      ...(notice.kind && { kind: notice.kind }),
    },
  }
}
