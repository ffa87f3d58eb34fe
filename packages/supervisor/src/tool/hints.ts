export * as SuperviseHints from "./hints.js"

import type { ToolHooks } from "@opencode/plugin/effect/tool"
import type { Tool } from "@opencode/schema/tool"
import type { Effect } from "effect"
import { SubagentAdvice } from "../delivery/advice.js"
import type { SubagentNotice } from "../delivery/notice.js"
import { SubagentRoom } from "../delivery/room.js"
import { SubagentSpill } from "../store/spill.js"
import type { Task } from "../task/task.js"
import { SubagentText } from "../text.js"
import { SuperviseOutput } from "./output.js"

/** The result of a call whose child goes on in the background. */
export function running(
  what: string,
  sessionID: string,
  tools: SubagentAdvice.Tools,
  movedBy: Task.Background["movedBy"],
) {
  if (movedBy === "stalled")
    return `The subagent stalled and was moved to the background (sessionID: ${sessionID}). It may still be thinking. ${SubagentAdvice.moved(tools)}`
  if (movedBy === "question")
    return `The subagent has a question, and was moved to the background so that you can answer (sessionID: ${sessionID}). The notice that follows has it.`
  if (movedBy && movedBy !== "user")
    return `The subagent raised the alert "${movedBy}" and was moved to the background (sessionID: ${sessionID}). It has not ended. The notice that follows says what was seen and what to do.`
  const text = `The ${what} is working in the background (sessionID: ${sessionID}). You will be notified when it finishes; do not poll.`
  return SubagentAdvice.all(text, what === "subagent" ? SubagentAdvice.launched : "")(tools)
}

/** The result of `subagent` for a child that finished. */
export function finished(sessionID: string, answer: string, tools: SubagentAdvice.Tools): string {
  const text = `<subagent sessionID="${sessionID}" state="completed">\n${answer}\n</subagent>`
  if (!tools.includes("session_messages") || !SubagentText.exceeds(text, SuperviseOutput.LIMIT)) return text
  // opencode cuts a long result by whole lines from its end, so only a first line is sure to be seen.
  return `This answer has ${Buffer.byteLength(text)} bytes. If it is cut short below, read all of it with session_messages (sessionID: ${sessionID}).\n${text}`
}

const CANCELLED = "Subagent cancelled"

/**
 * The error of a foreground call whose child did not finish. It starts as opencode's own does. opencode cuts only the
 * result of a call that succeeded, so this is cut here.
 */
export function unfinished(sessionID: string, { state, text, room }: SubagentNotice.Notice): Effect.Effect<string> {
  const whole =
    state === "error"
      ? `Subagent failed (sessionID: ${sessionID}): ${text}`
      : `Subagent cancelled (sessionID: ${sessionID})${text.startsWith(CANCELLED) ? text.slice(CANCELLED.length) : `\n${text}`}`
  return SubagentRoom.fit(whole, room, SubagentSpill.save)
}

/** Such an error holds the child's work so far, and has been sized as a result. */
export const isUnfinished = (message: string): boolean => /^Subagent (failed|cancelled) \(sessionID: /.test(message)

const textOf = ({ content }: Tool.Result) =>
  typeof content === "string" ? content : content?.map((item) => (item.type === "text" ? item.text : "")).join("")

export const adding = (result: Tool.Result, line: string): Tool.Result =>
  line === "" ? result : { ...result, content: `${textOf(result) ?? ""}\n${line}` }

/** Puts a line above a result or an error. It cannot go below, where the last line is a cursor or the next step. */
export function prepend(event: ToolHooks["execute.after"], line: string): void {
  if (event.status === "error") return void (event.error.message = `${line}\n${event.error.message}`)
  event.result = { ...event.result, content: `${line}\n${textOf(event.result) ?? ""}` }
}
