export * as SubagentProgress from "./progress.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import type { Subagent } from "#api/subagent"
import { SubagentHistory } from "../read/history.js"
import { SubagentRecover } from "../read/recover.js"
import type { SubagentDraft } from "../store/draft.js"
import { SubagentText } from "../text.js"

function named({ kind, tool = "", path, content }: Subagent.Part, message: SessionMessage.Info): string {
  const unrun = SubagentHistory.toolCalls(message).filter((each) => each.name === tool && SubagentHistory.isCut(each))
  const malformed = unrun.length > 0 && unrun.every(SubagentHistory.isMalformed)
  const what = `${SubagentText.quote(tool, 80)} call${path ? ` on ${SubagentText.quote(path, 120)}` : ""}`
  const call = malformed ? `a ${what} whose input is not valid JSON` : `a half-written ${what}`
  return `${kind === "text" ? "text" : call}, ${SubagentText.count(content.length, "character")}`
}

/** What the last steps of a run left unfinished, one line each, with the message that holds it. */
export function drafts(messages: readonly SubagentDraft.Drafted[]): string[] {
  const left = messages.map(SubagentRecover.unfinished)
  const start = left.lastIndexOf(undefined) + 1
  return messages
    .slice(start)
    .flatMap(({ message }, index) =>
      (left[start + index] ?? [])
        .filter((part) => part.kind !== "reasoning")
        .map((part) => `${named(part, message)}, in ${message.id}`),
    )
}
