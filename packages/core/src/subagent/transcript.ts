export * as SubagentTranscript from "./transcript.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { SubagentDraft } from "./draft.js"
import type { SubagentFrame } from "./frame.js"
import { SubagentHistory } from "./history.js"
import { SubagentText } from "./text.js"

const OUTPUT_EXCERPT = 500

/** A name that a model chose, made safe for a label. */
export const quoted = (name: string): string => JSON.stringify(SubagentText.excerpt(name, 80))

function output(label: string, text: string, full: boolean): SubagentFrame.Block {
  if (full || text.length <= OUTPUT_EXCERPT) return { label, text }
  const start = SubagentText.head(text, OUTPUT_EXCERPT)
  return { label: `${label} | excerpt: ${start.length} of ${text.length} characters, full=true gives all`, text: start }
}

function toolCall(call: SessionMessage.AssistantTool, draft: string | undefined, full: boolean): SubagentFrame.Block[] {
  const { state } = call
  const name = quoted(call.name)
  const error = state.status === "error" ? [output(`tool error ${name}`, state.error.message, full)] : []
  if (SubagentHistory.isCut(call)) {
    const input = draft || (state.status === "streaming" ? state.input : "")
    const label = `tool call ${name} | half-written input, ${state.status === "streaming" ? "unfinished" : "cut"}, never ran`
    // Upstream's error for a cut call repeats the start of the input.
    if (input !== "") return [{ label, text: input }]
    return [{ label: `${label}, no input on record` }, ...error]
  }
  const content = "content" in state ? (state.content ?? []) : []
  const result = content.map((item) => (item.type === "text" ? item.text : `(file of type ${item.mime})`)).join("\n")
  return [
    {
      label: `tool call ${name}${state.status === "running" ? " | no result yet" : ""}`,
      text: JSON.stringify(state.input),
    },
    ...(content.length > 0 ? [output(`tool result ${name}`, result, full)] : []),
    ...error,
  ]
}

function step(message: SessionMessage.Assistant, draft: SubagentDraft.Draft | undefined, full: boolean) {
  const mark = message.time.completed === undefined ? " | unfinished" : SubagentHistory.isWhole(message) ? "" : " | cut"
  const content = SubagentDraft.parts(message).flatMap(({ part, key }) => {
    if (part.type === "tool") return toolCall(part, draft?.get(key), full)
    const text = part.text || draft?.get(key)
    return text ? [{ label: `assistant ${part.type}${mark}`, text }] : []
  })
  const error = message.error ? [output("step error", message.error.message, full)] : []
  const all = [...content, ...error]
  return all.length > 0 ? all : [{ label: `assistant step${mark}, nothing written` }]
}

function body({ message, draft }: SubagentDraft.Drafted, full: boolean): SubagentFrame.Block[] {
  switch (message.type) {
    case "assistant":
      return step(message, draft, full)
    case "user":
      return [
        { label: "user", text: message.text },
        ...(message.files?.length
          ? [{ label: `user attached ${SubagentText.count(message.files.length, "file")}` }]
          : []),
      ]
    case "synthetic":
      return [{ label: "notice", text: message.text }]
    case "system":
    case "skill":
      return [output(message.type, message.text, full)]
    case "shell":
      return [
        { label: `user shell command | ${message.status}`, text: message.command },
        ...(message.output ? [output("shell output", message.output.output, full)] : []),
      ]
    case "compaction":
      if (message.status === "failed") return [output("compaction failed", message.error.message, full)]
      return [
        { label: `compaction summary${message.status === "running" ? " | unfinished" : ""}`, text: message.summary },
      ]
    case "idle":
      return [{ label: `run ${message.outcome}`, text: message.error?.message }]
    case "agent-switched":
      return [{ label: `switched to agent ${quoted(message.agent)}` }]
    case "model-switched":
      return [{ label: `switched to model ${quoted(`${message.model.providerID}/${message.model.id}`)}` }]
    case "location-switched":
      return [{ label: "moved to directory", text: message.location.directory }]
    default:
      return [{ label: "message of a kind that this version cannot show" }]
  }
}

/** One message as labelled blocks. Tool outputs are excerpts unless `full`; what the child wrote is always whole. */
export function blocks(drafted: SubagentDraft.Drafted, full: boolean): SubagentFrame.Block[] {
  const time = new Date(SubagentHistory.createdAt(drafted.message)).toISOString()
  return body(drafted, full).map((block) => ({ ...block, label: `${time} ${block.label}` }))
}

/** The blocks of a message that reach the session's model. */
export function visible(message: SessionMessage.Info, full: boolean): SubagentFrame.Block[] {
  if (message.type === "idle" || message.type === "agent-switched" || message.type === "model-switched") return []
  if (message.type === "shell" && message.metadata?.background === true) return []
  if (message.type === "compaction") {
    if (message.status !== "completed") return []
    const recent = message.metadata?.recent
    const kept =
      typeof recent === "string" && recent ? [{ label: "recent context kept by the compaction", text: recent }] : []
    return [...blocks({ message }, full), ...kept]
  }
  if (message.type !== "assistant" || SubagentHistory.isWhole(message)) return blocks({ message }, full)
  return blocks({ message: { ...message, content: message.content.filter((part) => part.type !== "reasoning") } }, full)
}
