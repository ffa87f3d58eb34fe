export * as SubagentOutcome from "./outcome.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import path from "node:path"
import type { Subagent } from "#api/subagent"
import { ChangesWords } from "../changes/words.js"
import { SubagentCallInput } from "../read/call-input.js"
import { SubagentChanges } from "../read/changes.js"
import { SubagentFiles } from "../read/files.js"
import { SubagentNonAnswer } from "../policy/non-answer.js"
import { SubagentWholeCalls } from "../provider/whole-calls.js"
import { SubagentDraft } from "../store/draft.js"
import { SubagentHistory } from "../read/history.js"
import type { Task } from "../task/task.js"
import { SubagentAdvice } from "./advice.js"
import { SubagentCheckNotice } from "./check.js"
import { SubagentIntervention } from "./intervention.js"
import { SubagentNotice } from "./notice.js"
import { SubagentProgress } from "./progress.js"
import { SubagentSender } from "./sender.js"
import { SubagentText } from "../text.js"
import { SubagentTranscript } from "../read/transcript.js"

const NAMED = 10
// A provider's error can be a whole page of HTML, or quote the whole request.
const ERROR = 2_000
// The result of a tool call is cut short at its end, so the notes go before an answer above this size.
const LONG: SubagentText.Size = { bytes: 20_000, lines: 1_000 }

export interface Facts extends Pick<SubagentAdvice.Ended, "parentModel" | "before"> {
  /** Absent if the store could not give them. */
  readonly messages?: readonly SubagentDraft.Drafted[]
  /** The messages of each run that this one has replaced. */
  readonly replaced?: readonly (readonly SessionMessage.Info[])[]
  readonly result: Omit<Task.Result, "key" | "at" | "tell">
  readonly changes?: Subagent.Changes
  /** Where it is, if that is neither its parent's directory nor its own worktree. */
  readonly directory?: string
  /** Its background work that goes on, one line each. */
  readonly background: readonly string[]
  readonly tools: SubagentAdvice.Tools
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

/** Equal for two calls that do the same work. Any tool that writes a file can stand in for another. */
const work = (tool: string, target = "") =>
  JSON.stringify(SubagentFiles.writes(tool) ? [target && path.normalize(target)] : [tool, target])

/** Why a call did not do its work. A command that ran to its end did, whatever its exit code. */
function fault(call: SessionMessage.AssistantTool): string | undefined {
  const { state } = call
  if (state.status === "completed") return SubagentHistory.killed(call.name, state.metadata)
  return state.status === "error" ? state.error.message.split("\n", 1).join() : "it did not finish"
}

/** The calls that failed or were cut, with those of their targets that no later call made good. */
function unredone(messages: readonly SubagentDraft.Drafted[]): string[] {
  const calls = messages.flatMap(({ message, draft }) =>
    SubagentHistory.toolCalls(message).map((call) => ({
      call,
      on: SubagentFiles.targets(call.name, SubagentCallInput.of(call, draft?.get(`tool:${call.id}`))),
    })),
  )
  const lastDone = new Map(
    calls.flatMap(({ call, on }, index) =>
      fault(call) === undefined ? ["", ...on].map((target) => [work(call.name, target), index] as const) : [],
    ),
  )
  const lines = calls.flatMap(({ call, on }, index) => {
    const error = fault(call)
    if (error === undefined) return []
    const left = (on.length > 0 ? on : [""]).filter((target) => (lastDone.get(work(call.name, target)) ?? -1) < index)
    if (left.length === 0) return []
    const named = left.filter((target) => target !== "").map((target) => SubagentText.quote(target, 120))
    const where = named.length > 0 ? ` on ${capped(named).join(", ")}` : ""
    const unrun = SubagentHistory.isMalformed(call)
      ? "had input that is not valid JSON"
      : "was cut before its input was complete"
    const cause = SubagentHistory.isCut(call)
      ? `${unrun}, and did not run`
      : `failed: ${SubagentText.inert(SubagentText.excerpt(error, 200))}`
    return [`${SubagentTranscript.quoted(call.name)}${where} ${cause}`]
  })
  return [...new Set(lines)]
}

/** The calls that a provider kept to itself. Whether they were redone cannot be known. */
const lostCalls = (messages: readonly SubagentDraft.Drafted[]) => [
  ...new Set(
    messages.flatMap(({ message }) => (message.type === "assistant" && SubagentWholeCalls.lost(message)) || []),
  ),
]

const capped = (items: readonly string[]) =>
  items.length > NAMED ? [...items.slice(0, NAMED), `and ${items.length - NAMED} more`] : items

const list = (title: string, lines: readonly string[]) =>
  lines.length === 0 ? [] : [[title, ...capped(lines).map((line) => `- ${line}`)].join("\n")]

const INCOMPLETE = SubagentAdvice.all(
  "A stored message of this run is damaged, so this result may be incomplete.",
  SubagentAdvice.using("session_messages", "Read the rest with session_messages."),
)

const OUT_OF_STEPS =
  "It was cut short: its agent allows no more steps, so this is what it had, and may not be the whole task."

/** Who stopped a run. */
function stopped({ ending, caller, run, abandoned, copy }: Facts["result"]): string {
  if (copy)
    return `Subagent cancelled: a fork of it, ${copy}, has taken over its task. Do not do that task again: the fork's result will follow.`
  if (ending.cause === "rejected") {
    const { tool, summary } = run?.rejected ?? {}
    const call = tool ? ` in a call of ${SubagentTranscript.quoted(tool)}` : ""
    return `Subagent cancelled: the user rejected its request${summary ? ` ${SubagentText.json(summary)}` : ""}${call}.`
  }
  if (caller) return `Subagent cancelled by session ${caller}. It will not report again.`
  if (ending.cause === "parent_failed") return "Subagent cancelled: your own step failed, which stopped it too."
  if (ending.cause === "shutdown") return "Subagent cancelled: its server was shut down."
  if (abandoned) return "Subagent cancelled: your turn was interrupted, which stopped it too."
  if (ending.by === "user") return "Subagent cancelled: the user stopped it."
  return ending.by === "plugin" ? "Subagent cancelled: a plugin stopped it." : "Subagent cancelled"
}

/** Clients say "finished", "failed" or "cancelled". This is what that leaves out. */
function caption({ result: { ending, run, copy }, background }: Facts): string | undefined {
  if (ending.cause === "looping") return "Stopped for looping"
  if (ending.cause === "duration" && run?.timeout) return "Stopped at its timeout"
  if (ending.reason === "failed" && run?.fault && run.check?.attempts) return "Its check failed"
  if (ending.reason === "limit") return `Stopped at limits.${ending.cause}`
  if (ending.cause === "removed") return "Deleted"
  if (copy) return "Replaced by a fork"
  if (ending.reason !== "completed") return undefined
  if (ending.cause) return "Cut short: it ran out of steps"
  if (run?.check) return run.check.passed ? "Checked" : "Unchecked"
  return background.length > 0 ? "Only its turn: its background work goes on" : undefined
}

/** What a run that was cut short had done. */
function progress({ messages = [], changes }: Facts): string[] {
  const listed = (file: string) => changes?.files.some((each) => `/${file}`.endsWith(`/${each.path}`))
  const files = SubagentChanges.within(messages.map(({ message }) => message)).filter((file) => !listed(file))
  return [
    ...list(
      "Files that it changed in this run:",
      files.map((file) => SubagentText.quote(file, 200)),
    ),
    ...list("Its draft, which it gets back if it is continued or forked:", SubagentProgress.drafts(messages)),
  ]
}

/** The result of a run, as its parent is to read it. A clean run gives its answer and nothing else. */
export function describe(facts: Facts): SubagentNotice.Notice {
  const { ending, error, run } = facts.result
  const { finished, cut } = answers(facts.messages ?? [])
  // Whoever interrupts an answer does not want it, and it may be a runaway one. The transcript has it.
  const found =
    cut === "" || (ending.reason !== "completed" && ending.reason !== "failed") ? finished : [...finished, cut]
  // A call that it wrote as text is left out, unless it is all that there is. Words stay: it may not repeat them.
  const retaken = (answer: string, index: number) =>
    run?.reminded && index < found.length - 1 && SubagentNonAnswer.isOnlyCall(answer)
  const carried = (facts.replaced ?? [])
    .flatMap((run) => answers(run.map((message) => ({ message }))).finished)
    .filter((answer) => !SubagentNonAnswer.isOnlyCall(answer))
  const texts = [...carried, ...found.filter((answer, index) => !retaken(answer, index))].filter(Boolean)
  const failures = unredone(facts.messages ?? [])
  const lost = lostCalls(facts.messages ?? [])
  const going = list("Its background work goes on, and a later result will follow:", facts.background)
  const damaged = facts.messages?.some(({ message }) => SubagentHistory.isDamaged(message)) ?? true
  const gap = damaged ? [INCOMPLETE(facts.tools)] : []
  const rescued = SubagentIntervention.rescue(facts.result.run)
  const elsewhere = facts.directory && (run?.check || facts.changes?.files.length)
  const notes = [
    ...(elsewhere ? [`It works in ${SubagentText.json(facts.directory)}, which is not your directory.`] : []),
    ...SubagentCheckNotice.lines(run?.check),
    ...rescued,
    ...gap,
    ...list("Tool calls that failed or were cut, and were not redone:", failures),
    ...lost,
    ...going,
  ]
  const shown = caption(facts)
  const notice = (state: SubagentNotice.Notice["state"], paragraphs: readonly string[]) => ({
    state,
    ...(shown && { caption: shown }),
    ...(run?.settings?.room && { room: run.settings.room }),
    text: SubagentNotice.escape([...paragraphs, ...capped(SubagentSender.lines(facts.messages ?? []))].join("\n\n")),
  })
  const earlier = texts.length > 0 ? ["What it had answered:", ...texts] : []
  const { abandoned, copy } = facts.result
  const advice = copy
    ? ""
    : SubagentAdvice.after({ ...facts, ending, errorType: error?.type, model: run?.model, abandoned })
  // Deleting a session interrupts it first, so a cancel cannot know yet whether the work will still be there.
  const unsure = ending.reason === "cancelled" && !ending.cause && !abandoned && !copy
  const lead = unsure ? "Unless it was deleted, its work so far is kept" : undefined
  const kept = SubagentAdvice.all(SubagentAdvice.kept(lead), advice)(facts.tools)
  const dropped = list("Messages that the stop dropped unread:", (facts.result.dropped ?? []).map(SubagentText.json))
  const changed = facts.changes?.files.length ? [ChangesWords.list(facts.changes).join("\n")] : []
  const done = [...changed, ...progress(facts), ...dropped]
  if (ending.reason === "failed")
    return notice("error", [
      SubagentText.inert(SubagentText.excerpt(error?.message ?? "Subagent failed", ERROR)),
      kept,
      ...done,
      ...notes,
      ...earlier,
    ])
  if (ending.reason === "limit") {
    const all = (facts.messages ?? []).map(({ message, draft }) =>
      message.type === "assistant" ? said(message, draft) : "",
    )
    const next = ending.cause === "tree_cost" ? SubagentIntervention.SPENT : kept
    return notice("cancelled", [
      SubagentIntervention.limit(ending.cause, run),
      next,
      ...done,
      ...notes,
      ...SubagentIntervention.written([...carried, ...all]),
    ])
  }
  if (facts.result.aside && !run)
    return { state: "cancelled", kind: "deleted", text: SubagentSender.removed(ending.by) }
  if (ending.cause === "removed") return notice("cancelled", [SubagentSender.removed(ending.by), ...earlier])
  if (ending.reason !== "completed") {
    // Whoever stops a run knows that its last call was cut.
    const remarks = ending.cause ? notes : [...rescued, ...lost, ...going]
    return notice("cancelled", [stopped(facts.result), kept, ...done, ...remarks, ...earlier])
  }
  const short = ending.cause ? [SubagentAdvice.all(OUT_OF_STEPS, advice)(facts.tools), ...done] : changed
  const silent = SubagentAdvice.all(
    "Subagent completed without a text response in its last step.",
    SubagentAdvice.silent,
  )
  const empty = found.at(-1) || damaged ? [] : [silent(facts.tools)]
  const shows = failures.length > 0 && facts.tools.includes("session_messages")
  const pointer = shows ? ["session_messages shows these calls with their input."] : []
  const remarks = [...short, ...empty, ...notes, ...pointer]
  const long = SubagentText.exceeds(texts.join("\n\n"), LONG)
  return notice("completed", long ? [...remarks, ...texts] : [...texts, ...remarks])
}
