export * as SubagentProgress from "./progress.js"

import type { Subagent } from "#api/subagent"
import { SubagentRecover } from "../read/recover.js"
import type { SubagentDraft } from "../store/draft.js"
import { SubagentText } from "../text.js"

function named({ kind, tool = "", path, content }: Subagent.Part): string {
  const call = `a half-written ${SubagentText.quote(tool, 80)} call${path ? ` on ${SubagentText.quote(path, 120)}` : ""}`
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
        .map((part) => `${named(part)}, in ${message.id}`),
    )
}
