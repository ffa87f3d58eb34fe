export * as SubagentRecover from "./recover.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect } from "effect"
import type { Subagent } from "#api/subagent"
import { Session } from "#host/session"
import { SubagentDraft } from "../store/draft.js"
import { SubagentCallInput } from "./call-input.js"
import { SubagentFiles } from "./files.js"
import { SubagentHistory } from "./history.js"

/** The new files of a patch, which is how GPT models write a whole file. Each of their lines is behind a `+`. */
const added = (patch: string) =>
  patch.split(/^(?=\*\*\* )/m).flatMap((section) => {
    const [header, path] = /^\*\*\* Add File: (.*)\r?\n/.exec(section) ?? []
    const content = header && section.slice(header.length).replace(/(^|\n)\+/g, "$1")
    return path && content ? [{ path: path.trim(), content }] : []
  })

function ofCall(call: SessionMessage.AssistantTool, draft: string | undefined): Subagent.Part[] {
  const change = SubagentFiles.change(call.name, SubagentCallInput.of(call, draft))
  const [path] = change?.paths ?? []
  if (change?.content) {
    const kind = change.kind === "write" ? "file" : "fragment"
    const files = change.kind === "patch" ? added(change.content) : []
    return [
      { kind, tool: call.name, ...(path && { path }), content: change.content },
      ...files.map((file) => ({ kind: "file" as const, tool: call.name, ...file })),
    ]
  }
  return !change && draft ? [{ kind: "input", tool: call.name, content: draft }] : []
}

/** All that a step wrote and that did not run. Undefined if the step left nothing unfinished. */
export function unfinished({ message, draft }: SubagentDraft.Drafted): Subagent.Part[] | undefined {
  if (message.type !== "assistant") return []
  const whole = SubagentHistory.isWhole(message) && message.finish !== "length"
  // A whole `write` is lost too if its step ends while it waits for permission.
  const lost = (call: SessionMessage.AssistantTool) =>
    SubagentHistory.isCut(call) || (!whole && SubagentFiles.writes(call.name) && call.state.status !== "completed")
  const writing = !whole && message.content.at(-1)?.type !== "tool"
  if (!writing && !SubagentHistory.toolCalls(message).some(lost)) return undefined
  return SubagentDraft.parts(message).flatMap(({ part, key }): Subagent.Part[] => {
    if (part.type === "tool") return lost(part) ? ofCall(part, draft?.get(key)) : []
    const content = part.text || draft?.get(key)
    return content ? [{ kind: part.type, content }] : []
  })
}

const isWork = (part: Subagent.Part) => part.kind !== "reasoning"

/**
 * Gives the latest work that a session left half-written. opencode tries a cut step again, and the second try may have
 * got less far, so unfinished steps that follow each other count as one. Reasoning alone does not hide earlier work.
 */
export const make = Effect.gen(function* () {
  const sessions = yield* Session.Service
  const drafts = yield* SubagentDraft.Service

  return Effect.fn("SubagentRecover.latest")(function* (sessionID: Session.ID) {
    const parts: Subagent.Part[] = []
    const at: { before?: SessionMessage.ID; more: boolean } = { more: true }
    while (at.more) {
      const page = yield* drafts.attach(sessionID, SubagentHistory.page(sessions, { sessionID, before: at.before }))
      for (const step of page.drafted.toReversed()) {
        const left = unfinished(step)
        if (!left && parts.some(isWork)) return parts
        parts.unshift(...(left ?? []))
      }
      Object.assign(at, { before: page.messages[0]?.id, more: page.more })
    }
    return parts
  })
})
