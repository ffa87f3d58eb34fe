export * as SubagentOutcome from "./outcome.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { SubagentDraft } from "../store/draft.js"
import { SubagentHistory } from "../read/history.js"
import type { SubagentLive } from "../live.js"
import { SubagentNotice } from "./notice.js"
import { SubagentText } from "../text.js"
import { SubagentTranscript } from "../read/transcript.js"

const NAMED = 10
// The result of a tool call is cut short at its end, so the notes go before an answer above this size.
const LONG: SubagentText.Size = { bytes: 20_000, lines: 1_000 }
const TARGETS = ["path", "filePath", "command", "url", "pattern", "sessionID", "description"]

export interface Facts {
  /** Absent if the store could not give them. */
  readonly messages?: readonly SubagentDraft.Drafted[]
  readonly ending: Pick<SubagentLive.Ending, "outcome" | "error" | "declined">
  /** Its background work that goes on, one line each. */
  readonly background: readonly string[]
  /** The parent has the supervision tools. */
  readonly supervises: boolean
}

const ownsCalls = (message: SessionMessage.Assistant) =>
  SubagentHistory.toolCalls(message).some((call) => call.executed !== true)

/** The text of a step. After a crash only its draft has it. */
function said(message: SessionMessage.Assistant, draft: SubagentDraft.Draft | undefined): string {
  return SubagentDraft.parts(message)
    .flatMap(({ part, key }) => (part.type === "text" && (part.text || draft?.get(key))) || [])
    .join("\n\n")
}

/**
 * The answers of a run: one for each turn that it ended. A stream cut, the output limit or a crash splits an answer
 * over several steps, with a "continue" message after each. A prompt in its place begins another answer.
 */
function answers(messages: readonly SubagentDraft.Drafted[]): { finished: string[]; cut: string } {
  const found: string[] = []
  const open = { text: "" }
  for (const [index, { message, draft }] of messages.entries()) {
    if (message.type !== "assistant") continue
    if (ownsCalls(message)) {
      open.text = ""
      continue
    }
    open.text += said(message, draft)
    const split = !SubagentHistory.isWhole(message) || message.finish === "length"
    if (split && messages[index + 1]?.message.type !== "user") continue
    found.push(open.text)
    open.text = ""
  }
  return { finished: found, cut: open.text }
}

/** What a call acts on. Of a cut call only the start of the input is known. */
function target(call: SessionMessage.AssistantTool, partial: string | undefined): string | undefined {
  const { input } = call.state
  const values = TARGETS.map((key) => {
    if (typeof input !== "string" && key in input) return JSON.stringify(input[key])
    return partial?.match(new RegExp(`"${key}"\\s*:\\s*("(?:[^"\\\\]|\\\\.){0,2000}")`))?.[1]
  })
  return values.find((value) => value !== undefined)
}

/** Why a call did not do its work. A command that ran to its end did, whatever its exit code. */
function fault(call: SessionMessage.AssistantTool): string | undefined {
  const { state } = call
  if (state.status === "completed") return SubagentHistory.killed(call.name, state.metadata)
  return state.status === "error" ? state.error.message.split("\n", 1).join() : "it did not finish"
}

/** The calls that failed or were cut, and that no later call of the same tool on the same target made good. */
function unredone(messages: readonly SubagentDraft.Drafted[]): string[] {
  const calls = messages.flatMap(({ message, draft }) =>
    SubagentHistory.toolCalls(message).map((call) => ({ call, target: target(call, draft?.get(`tool:${call.id}`)) })),
  )
  const lines = calls.flatMap(({ call, target: on }, index) => {
    const error = fault(call)
    if (error === undefined) return []
    const redone = calls
      .slice(index + 1)
      .some((later) => later.call.name === call.name && fault(later.call) === undefined && (!on || later.target === on))
    if (redone) return []
    const cause = SubagentHistory.isCut(call)
      ? "was cut before its input was complete, and did not run"
      : `failed: ${SubagentText.excerpt(error, 200)}`
    return [`${SubagentTranscript.quoted(call.name)}${on ? ` on ${SubagentText.excerpt(on, 120)}` : ""} ${cause}`]
  })
  return [...new Set(lines)]
}

const list = (title: string, lines: readonly string[]) =>
  lines.length === 0
    ? []
    : [
        [
          title,
          ...lines.slice(0, NAMED).map((line) => `- ${line}`),
          ...(lines.length > NAMED ? [`- and ${lines.length - NAMED} more`] : []),
        ].join("\n"),
      ]

const salvage = (supervises: boolean) =>
  supervises
    ? "read it with session_messages, then continue it with subagent_send or subagent_fork."
    : "call subagent with this sessionID to continue it."

const incomplete = (supervises: boolean) =>
  `A stored message of this run is damaged, so this result may be incomplete.${supervises ? " Read the rest with session_messages." : ""}`

/** Deleting a session interrupts it first, so a cancel cannot know yet whether the work will still be there. */
export const cancelled = (supervises: boolean): string =>
  `Subagent cancelled\n\nUnless it was deleted, its work so far is kept: ${salvage(supervises)}`

/** The result of a run, as its parent is to read it. A clean run gives its answer and nothing else. */
export function describe(facts: Facts): SubagentNotice.Notice {
  const { finished, cut } = answers(facts.messages ?? [])
  // Whoever interrupts an answer does not want it, and it may be a runaway one. The transcript has it.
  const found = cut === "" || facts.ending.outcome === "interrupted" ? finished : [...finished, cut]
  const texts = found.filter((answer) => answer !== "")
  const failures = unredone(facts.messages ?? [])
  const going = list("Its background work goes on, and a later result will follow:", facts.background)
  const damaged = facts.messages?.some(({ message }) => SubagentHistory.isDamaged(message)) ?? true
  const gap = damaged ? [incomplete(facts.supervises)] : []
  const notes = [...gap, ...list("Tool calls that failed or were cut, and were not redone:", failures), ...going]
  const notice = (state: SubagentNotice.Notice["state"], paragraphs: readonly string[]) => ({
    state,
    text: SubagentNotice.escape(paragraphs.join("\n\n")),
  })
  const earlier = texts.length > 0 ? ["What it had answered:", ...texts] : []
  const kept = `Its work so far is kept: ${salvage(facts.supervises)}`
  if (facts.ending.outcome === "failed")
    return notice("error", [facts.ending.error ?? "Subagent failed", kept, ...notes, ...earlier])
  if (facts.ending.declined)
    return notice("cancelled", ["Subagent cancelled: the user rejected its request.", kept, ...notes, ...earlier])
  if (facts.ending.outcome !== "succeeded")
    return notice("cancelled", [cancelled(facts.supervises), ...going, ...earlier])
  const transcript = facts.supervises ? "session_messages" : "a follow-up through subagent"
  const empty =
    found.at(-1) || damaged
      ? []
      : [
          `Subagent completed without a text response in its last step. Its work is in its transcript: get it with ${transcript}.`,
        ]
  const pointer =
    failures.length > 0 && facts.supervises ? ["session_messages shows these calls with their input."] : []
  const remarks = [...empty, ...notes, ...pointer]
  const long = SubagentText.exceeds(texts.join("\n\n"), LONG)
  return notice("completed", long ? [...remarks, ...texts] : [...texts, ...remarks])
}
