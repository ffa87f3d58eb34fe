export * as SubagentTranscript from "./transcript.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { SubagentDraft } from "../store/draft.js"
import type { SubagentFrame } from "./frame.js"
import { SubagentHistory } from "./history.js"
import { SubagentText } from "../text.js"

/** A name that a model chose, made safe for a label. */
export const quoted = (name: string): string => SubagentText.quote(name, 80)

const output = (label: string, text: string): SubagentFrame.Block => ({ label, text, output: true })

function toolCall(call: SessionMessage.AssistantTool, draft: string | undefined): SubagentFrame.Block[] {
  const { state } = call
  const name = quoted(call.name)
  const error = state.status === "error" ? [output(`tool error ${name}`, state.error.message)] : []
  if (SubagentHistory.isCut(call)) {
    const input = draft || (state.status === "streaming" ? state.input : "")
    const malformed = state.status === "error" && state.error.type === "tool.input-json"
    const fault = malformed
      ? "input is not valid JSON"
      : `half-written input, ${state.status === "streaming" ? "unfinished" : "cut"}`
    const label = `tool call ${name} | ${fault}, never ran`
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
    ...(content.length > 0 ? [output(`tool result ${name}`, result)] : []),
    ...error,
  ]
}

const mark = (message: SessionMessage.Assistant) =>
  message.time.completed === undefined ? " | unfinished" : SubagentHistory.isWhole(message) ? "" : " | cut"

const written = (message: SessionMessage.Assistant, draft?: SubagentDraft.Draft) =>
  SubagentDraft.parts(message).flatMap(({ part, key }) => {
    if (part.type === "tool") return toolCall(part, draft?.get(key))
    const text = part.text || draft?.get(key)
    return text ? [{ label: `assistant ${part.type}${mark(message)}`, text }] : []
  })

function step(message: SessionMessage.Assistant, draft: SubagentDraft.Draft | undefined) {
  const all = [...written(message, draft), ...(message.error ? [output("step error", message.error.message)] : [])]
  return all.length > 0 ? all : [{ label: `assistant step${mark(message)}, nothing written` }]
}

function body({ message, draft }: SubagentDraft.Drafted): SubagentFrame.Block[] {
  switch (message.type) {
    case "assistant":
      return step(message, draft)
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
      return [output(message.type, message.text)]
    case "shell":
      return [
        { label: `user shell command | ${message.status}`, text: message.command },
        ...(message.output ? [output("shell output", message.output.output)] : []),
      ]
    case "compaction":
      if (message.status === "failed") return [output("compaction failed", message.error.message)]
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

function stamp(message: SessionMessage.Info, unstamped: readonly SubagentFrame.Block[]): SubagentFrame.Block[] {
  const time = new Date(SubagentHistory.createdAt(message)).toISOString()
  return unstamped.map((block) => ({ ...block, label: `${time} ${block.label}` }))
}

/** One message as labelled blocks. */
export function blocks(drafted: SubagentDraft.Drafted): SubagentFrame.Block[] {
  const { message } = drafted
  if (message.type === "system" && SubagentHistory.isDamaged(message)) return [{ label: message.text }]
  return stamp(message, body(drafted))
}

/** The blocks of a message that reach the session's model. */
export function visible(message: SessionMessage.Info): SubagentFrame.Block[] {
  if (message.type === "idle" || message.type === "agent-switched" || message.type === "model-switched") return []
  if (message.type === "shell" && message.metadata?.background === true) return []
  if (message.type === "compaction") {
    if (message.status !== "completed") return []
    const recent = message.metadata?.recent
    const kept =
      typeof recent === "string" && recent ? [{ label: "recent context kept by the compaction", text: recent }] : []
    return [...blocks({ message }), ...kept]
  }
  if (message.type !== "assistant") return blocks({ message })
  const whole = SubagentHistory.isWhole(message)
  const content = message.content.filter((part) =>
    part.type === "tool" ? part.state.status !== "streaming" : part.text !== "" && (whole || part.type === "text"),
  )
  if (content.length === 0) return []
  return stamp(message, written({ ...message, content }))
}
