export * as SubagentRecover from "./recover.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect } from "effect"
import { resolve } from "node:path"
import type { Subagent } from "#api/subagent"
import type { Session } from "@opencode/schema/session"
import { Host } from "../host/host.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentDraft } from "../store/draft.js"
import { SubagentCallInput } from "./call-input.js"
import { SubagentFiles } from "./files.js"
import { SubagentHistory } from "./history.js"

// The TUI and the page read a growing draft again and again, so the search behind it, or behind a step of a
// running child, cannot cover a long history.
const MESSAGES_BEHIND = 100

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

/** The paths of the files that a step wrote whole. */
const writtenWhole = (message: SessionMessage.Info) =>
  SubagentHistory.toolCalls(message)
    .filter((call) => call.state.status === "completed")
    .flatMap((call) => ofCall(call, undefined))
    .flatMap((part) => (part.kind === "file" && part.path) || [])

/** Whether a later try at a file has nothing that an earlier one lacks. */
const repeats = (later: Subagent.Part, earlier: Subagent.Part) =>
  later.kind === earlier.kind &&
  later.path !== undefined &&
  later.path === earlier.path &&
  later.stale === earlier.stale &&
  earlier.content.startsWith(later.content)

/**
 * Gives the latest work that a session left half-written. A cut step is tried again, and the second try may have got
 * less far. So unfinished steps that follow each other count as one, and a file that was never finished counts even
 * from behind a finished step. Reasoning alone does not hide earlier work.
 */
export const make = Effect.gen(function* () {
  const { session: sessions } = yield* Host.Service
  const drafts = yield* SubagentDraft.Service
  const registry = yield* RunRegistry.Service

  return Effect.fn("SubagentRecover.latest")(function* (sessionID: Session.ID) {
    const { directory } = (yield* sessions.get(sessionID)).location
    const written = new Set<string>()
    const marked = (part: Subagent.Part): Subagent.Part =>
      part.path && written.has(resolve(directory, part.path)) ? { ...part, stale: true } : part
    const parts: Subagent.Part[] = []
    const at: { before?: SessionMessage.ID; more: boolean; behind: number; read: number } = {
      more: true,
      behind: 0,
      read: 0,
    }
    const running = registry.get(sessionID)?.run !== undefined
    while (at.more && (running && !parts.some(isWork) ? at.read : at.behind) < MESSAGES_BEHIND) {
      const page = yield* drafts.attach(sessionID, SubagentHistory.page(sessions, { sessionID, before: at.before }))
      for (const step of page.drafted.toReversed()) {
        const left = unfinished(step)?.map(marked)
        if (at.behind > 0 || (!left && parts.some(isWork))) at.behind++
        parts.unshift(...(left ?? []).filter((part) => at.behind === 0 || (part.kind === "file" && !part.stale)))
        for (const path of writtenWhole(step.message)) written.add(resolve(directory, path))
      }
      Object.assign(at, { before: page.messages[0]?.id, more: page.more, read: at.read + page.messages.length })
    }
    return parts.filter((part, index) => !parts.slice(0, index).some((earlier) => repeats(part, earlier)))
  })
})
