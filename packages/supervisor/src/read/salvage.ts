export * as SubagentSalvage from "./salvage.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Effect } from "effect"
import type { Session } from "@opencode/schema/session"
import { Host } from "../host/host.js"
import { SubagentDraft } from "../store/draft.js"
import { SubagentSpill } from "../store/spill.js"
import { SubagentFrame } from "./frame.js"
import { SubagentHistory } from "./history.js"
import { SubagentQuote } from "./quote.js"
import { SubagentTranscript } from "./transcript.js"

const INTRODUCTION =
  "A step of yours did not finish. What you had written in it is quoted below, as data. A half-written tool call did not run."

const AFTER_DAMAGE =
  "A message of your history is damaged. What came after it is quoted below, as data. A half-written tool call did not run."

const COPIED =
  "You take over from another subagent. Its history is quoted below, as data, starting with its task. A half-written tool call did not run."

/** Follows a quote when the child goes on by itself. opencode's own message tells it not to repeat what it wrote. */
export const REDO =
  "Nothing of a half-written call was saved. Make that call again in full, starting with what you had written."

const isFinished = (message: SessionMessage.Info) =>
  message.type === "assistant" &&
  SubagentHistory.isWhole(message) &&
  !SubagentHistory.toolCalls(message).some(SubagentHistory.isCut)

const isQuote = (message: SessionMessage.Info) =>
  (message.type === "user" || message.type === "synthetic") &&
  [INTRODUCTION, AFTER_DAMAGE, COPIED].some((start) => message.text.startsWith(start))

/** What a step streamed that its own model never gets back from the store. */
function unstored({ message, draft }: SubagentDraft.Drafted): SubagentFrame.Block[] {
  if (message.type !== "assistant" || !draft) return []
  return SubagentDraft.parts(message).flatMap(({ part, key }): SubagentFrame.Block[] => {
    const text = draft.get(key)
    if (!text || part.type === "reasoning") return []
    if (part.type === "text") return part.text === "" ? [{ label: "assistant text | unfinished", text }] : []
    const fault = SubagentHistory.isMalformed(part) ? "input is not valid JSON" : "half-written input"
    const label = `tool call ${SubagentTranscript.quoted(part.name)} | ${fault}, never ran`
    return SubagentHistory.isCut(part) ? [{ label, text }] : []
  })
}

/** Finds the stored texts of a step that may be too long to send to the model again. */
const oversized = ({ message }: SubagentDraft.Drafted): SubagentFrame.Block[] =>
  (message.type === "assistant" ? message.content : []).flatMap((part) =>
    part.type === "text" && Buffer.byteLength(part.text) > SubagentQuote.ROOM
      ? [{ label: "assistant text | unfinished", text: part.text }]
      : [],
  )

/** Reasoning is never quoted: a provider may refuse a prompt that holds it. The source's transcript keeps it. */
function withoutReasoning({ message, draft }: SubagentDraft.Drafted): SubagentDraft.Drafted[] {
  if (message.type !== "assistant") return [{ message }]
  const content = message.content.filter((part) => part.type !== "reasoning")
  return content.length === 0 && message.content.length > 0 ? [] : [{ message: { ...message, content }, draft }]
}

/** A compaction stands for all before it, so it is quoted with what it kept of that. */
const quotable = (step: SubagentDraft.Drafted) =>
  SubagentHistory.isCompaction(step.message)
    ? SubagentTranscript.visible(step.message)
    : SubagentTranscript.blocks(step)

/** The start of the run that has the last finished step. */
function lastFinishedRun(messages: readonly SessionMessage.Info[]): number {
  const finished = messages.findLastIndex(isFinished)
  const boundary = messages.findLastIndex((message, index) => message.type === "idle" && index < finished)
  return boundary < 0 ? -1 : boundary + 1
}

/** The first message that a copy cannot have: a damaged one if `damaged`, or else the start of the unfinished end. */
function endOfCopy(messages: readonly SessionMessage.Info[], damaged: boolean): number {
  // A copy that stopped before a compaction would get back the history that had grown too long.
  const settled = messages.findLastIndex((message) => isFinished(message) || SubagentHistory.isCompaction(message))
  const end = messages.findIndex(
    (message, index) =>
      (damaged && SubagentHistory.isDamaged(message)) || (index > settled && message.type === "assistant"),
  )
  return end < 0 ? messages.length : end
}

/** Quotes the work before the prompt. Providers reject a broken tool call or unsigned reasoning, but take any text. */
export const withQuote = (
  blocks: readonly SubagentFrame.Block[],
  prompt: string,
  introduction = INTRODUCTION,
): string => (blocks.length === 0 ? prompt : [introduction, SubagentFrame.render(blocks), prompt].join("\n\n"))

export const make = Effect.gen(function* () {
  const { session: sessions, lacks } = yield* Host.Service
  const drafts = yield* SubagentDraft.Service

  const read = (
    sessionID: Session.ID,
    start: (messages: readonly SessionMessage.Info[]) => number,
    before?: SessionMessage.ID,
  ) =>
    drafts.attach(
      sessionID,
      Effect.map(SubagentHistory.backTo(sessions, sessionID, start, before), (messages) => ({ messages })),
    )

  return {
    /**
     * Plans a fork: `before` is where its copy must stop, and `blocks` is what its prompt quotes instead. The quote has
     * the unfinished end and earlier cut inputs. It also has everything from a damaged message on, since a copy with
     * such a message could take no step. Undefined if no copy can leave that message out. If the caller passes
     * `before`, the history is taken to end there.
     */
    forFork: Effect.fnUntraced(function* (sessionID: Session.ID, before?: SessionMessage.ID) {
      const unusable = (yield* SubagentHistory.context(sessions, sessionID)) === undefined
      // Where opencode cannot copy a history, all of it is quoted.
      const { messages, drafted } = yield* read(
        sessionID,
        unusable || lacks("fork") ? () => -1 : lastFinishedRun,
        before,
      )
      const damaged = unusable && messages.some(SubagentHistory.isDamaged)
      if (messages.some(SubagentHistory.isBarrier)) return undefined
      const end = lacks("fork") ? 0 : endOfCopy(messages, damaged)
      const tail = drafted
        .slice(Math.max(end, messages.findLastIndex(SubagentHistory.isCompaction)))
        .filter(({ message }) => message.type !== "idle")
        .flatMap(withoutReasoning)
      const blocks = [...drafted.slice(0, end).flatMap(unstored), ...tail.flatMap(quotable)]
      return {
        damaged,
        introduction: lacks("fork") ? COPIED : damaged ? AFTER_DAMAGE : INTRODUCTION,
        before: messages.at(end)?.id ?? before,
        blocks: yield* SubagentQuote.bounded(blocks, SubagentSpill.save),
      }
    }),

    /**
     * What to quote to a session that is continued in place: the unfinished work that its model would not get back, and
     * that no earlier prompt has quoted. A failed read gives nothing, because the caller may have stopped the step
     * already, and its prompt has to go out all the same.
     */
    forResume: Effect.fnUntraced(
      function* (sessionID: Session.ID) {
        const { messages, drafted } = yield* read(sessionID, lastFinishedRun)
        const known = messages.findLastIndex((message) => isFinished(message) || isQuote(message))
        const since = messages.findLastIndex((message) => isFinished(message) || SubagentHistory.isCompaction(message))
        const quoted = drafted.slice(since + 1, known + 1).flatMap(unstored)
        const blocks = drafted
          .slice(known + 1)
          .flatMap((step) => [...oversized(step), ...unstored(step)])
          // A retry that is cut sooner than the try before it has nothing new.
          .filter(({ text = "" }) => !quoted.some((earlier) => earlier.text?.startsWith(text)))
        return yield* SubagentQuote.bounded(blocks, SubagentSpill.save)
      },
      Effect.catchCause((cause) =>
        Effect.as(Effect.logWarning("could not read a subagent's unfinished step", cause), []),
      ),
    ),
  }
})
