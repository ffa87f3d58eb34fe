export * as SubagentTranscript from "./transcript.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { SubagentDraft } from "../store/draft.js"
import { SubagentText } from "../text.js"
import type { SubagentFrame } from "./frame.js"
import { SubagentHistory } from "./history.js"
import { SavedOutput } from "./saved-output.js"
import type { ShellOutput } from "../store/shell-output.js"

/** A name that a model chose, made safe for a label. */
export const quoted = (name: string): string => SubagentText.quote(name, 80)

export interface Block extends SubagentFrame.Block {
  readonly messageID: SessionMessage.ID
  /** Orders the blocks of a message. It stays the same while the message grows, which an index would not. */
  readonly place: number
  /** The file that has all of an output, when `text` is only a part. */
  readonly file?: string
  /** It stands in for messages that could not be read. */
  readonly gap?: boolean
}

/** A message with what the store lacks of it. */
export interface Source extends SubagentDraft.Drafted {
  /** By call ID. */
  readonly shells?: ReadonlyMap<string, ShellOutput.Latest | undefined>
}

type Piece = SubagentFrame.Block & Partial<Pick<Block, "place" | "file">>

// The order of the blocks of one tool call. Pages run backwards, and the whole input comes before its draft. So a
// reader who saw only the end of the draft before the call was complete still gets all of the input.
const SLOT = { input: 0, draft: 1, output: 2, latest: 3, error: 4 }
const SLOTS = Object.keys(SLOT).length

const output = (label: string, text: string): SubagentFrame.Block => ({ label, text, output: "start" })

function latest(shell: ShellOutput.Latest): Piece {
  const label = `latest shell output${shell.file ? "" : " | killed"}`
  if (shell.text === "") return { label: `${label}, nothing printed`, place: SLOT.latest }
  const { text, file } = shell
  return { label: `${label}${shell.partial ? " | its end only" : ""}`, text, file, output: "end", place: SLOT.latest }
}

function toolCall(call: SessionMessage.AssistantTool, draft: string | undefined, shell?: ShellOutput.Latest): Piece[] {
  const { state } = call
  const name = quoted(call.name)
  const error =
    state.status === "error" ? [{ ...output(`tool error ${name}`, state.error.message), place: SLOT.error }] : []
  if (SubagentHistory.isCut(call)) {
    const input = draft || (state.status === "streaming" ? state.input : "")
    const malformed = SubagentHistory.isMalformed(call)
    const fault = malformed
      ? "input is not valid JSON"
      : `half-written input, ${state.status === "streaming" ? "unfinished" : "cut"}`
    const label = `tool call ${name} | ${fault}, never ran`
    // Upstream's error for a cut call repeats the start of the input.
    if (input !== "") return [{ label, text: input, place: SLOT.draft }]
    return [{ label: `${label}, no input on record`, place: SLOT.draft }, ...error]
  }
  const content = "content" in state ? (state.content ?? []) : []
  const result = content.map((item) => (item.type === "text" ? item.text : `(file of type ${item.mime})`)).join("\n")
  const file = SavedOutput.file(result, "metadata" in state ? state.metadata : undefined)
  return [
    {
      label: `tool call ${name}${state.status === "running" ? " | no result yet" : ""}`,
      text: JSON.stringify(state.input),
      place: SLOT.input,
    },
    ...(content.length > 0 ? [{ ...output(`tool result ${name}`, result), file, place: SLOT.output }] : []),
    ...(shell ? [latest(shell)] : []),
    ...error,
  ]
}

const mark = (message: SessionMessage.Assistant) =>
  message.time.completed === undefined ? " | unfinished" : SubagentHistory.isWhole(message) ? "" : " | cut"

type Part = SessionMessage.Assistant["content"][number]

type Step = Source & { readonly message: SessionMessage.Assistant }

function pieces({ message, draft, shells }: Step, part: Part, key: string): Piece[] {
  if (part.type === "tool") return toolCall(part, draft?.get(key), shells?.get(part.id))
  const text = part.text || draft?.get(key)
  return text ? [{ label: `assistant ${part.type}${mark(message)}`, text }] : []
}

const written = (source: Step, keep?: (part: Part) => boolean) =>
  SubagentDraft.parts(source.message).flatMap(({ part, key }, index) =>
    (keep?.(part) === false ? [] : pieces(source, part, key)).map((piece) => ({
      ...piece,
      place: index * SLOTS + (piece.place ?? 0),
    })),
  )

function step(source: Step): Piece[] {
  const { message } = source
  const place = message.content.length * SLOTS
  const error = message.error ? [{ ...output("step error", message.error.message), place }] : []
  const all = [...written(source), ...error]
  return all.length > 0 ? all : [{ label: `assistant step${mark(message)}, nothing written` }]
}

function body({ message, ...unstored }: Source): Piece[] {
  switch (message.type) {
    case "assistant":
      return step({ message, ...unstored })
    case "user":
      return [
        { label: "user", text: message.text },
        ...(message.files?.length
          ? [{ label: `user attached ${SubagentText.count(message.files.length, "file")}` }]
          : []),
      ]
    case "synthetic":
      return [{ label: "notice", text: message.text, file: SavedOutput.file(message.text, message.metadata) }]
    case "system":
    case "skill":
      return [output(message.type, message.text)]
    case "shell":
      return [
        { label: `user shell command | ${message.status}`, text: message.command },
        ...(message.output
          ? [
              {
                ...output("shell output", message.output.output),
                file: SavedOutput.file(message.output.output, message.output),
              },
            ]
          : []),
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
      return [{ label: `switched to model ${quoted(SubagentText.modelName(message.model))}` }]
    case "location-switched":
      return [{ label: "moved to directory", text: message.location.directory }]
    default:
      return [{ label: "message of a kind that this version cannot show" }]
  }
}

function stamp(message: SessionMessage.Info, all: readonly Piece[]): Block[] {
  const time = new Date(SubagentHistory.createdAt(message)).toISOString()
  return all.map((piece, index) => ({ ...piece, time, messageID: message.id, place: piece.place ?? index }))
}

/** One message as labelled blocks. */
export function blocks(source: Source): Block[] {
  const { message } = source
  if (message.type === "system" && SubagentHistory.isDamaged(message))
    return [{ label: message.text, messageID: message.id, place: 0, gap: true }]
  const all = stamp(message, body(source))
  return message.metadata?.[SubagentHistory.HIDDEN] ? all.map((block) => ({ ...block, gap: true })) : all
}

/** The blocks of a message that reach the session's model. */
export function visible(message: SessionMessage.Info): Block[] {
  if (message.type === "idle" || message.type === "agent-switched" || message.type === "model-switched") return []
  if (message.type === "shell" && message.metadata?.background === true) return []
  if (message.type === "compaction") {
    if (message.status !== "completed") return []
    const recent = message.metadata?.recent
    const kept =
      typeof recent === "string" && recent ? [{ label: "recent context kept by the compaction", text: recent }] : []
    return stamp(message, [...body({ message }), ...kept])
  }
  if (message.type !== "assistant") return blocks({ message })
  const whole = SubagentHistory.isWhole(message)
  const sent = (part: Part) =>
    part.type === "tool" ? part.state.status !== "streaming" : part.text !== "" && (whole || part.type === "text")
  return stamp(message, written({ message }, sent))
}
