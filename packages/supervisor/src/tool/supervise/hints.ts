export * as SuperviseHints from "./hints.js"

import type { ToolHooks } from "@opencode/plugin/effect/tool"
import type { Tool } from "@opencode/schema/tool"
import { Predicate } from "effect"
import { SubagentAdvice } from "../../subagent/delivery/advice.js"
import type { SubagentNotice } from "../../subagent/delivery/notice.js"
import type { RunTree } from "../../subagent/run/tree.js"
import { SubagentText } from "../../subagent/text.js"
import { SuperviseOutput } from "./output.js"

export const moved = (sessionID: string, tools: SubagentAdvice.Tools, alert = "stalled"): string =>
  alert !== "stalled"
    ? `The subagent raised the alert "${alert}" and was moved to the background (sessionID: ${sessionID}). It is still at work. The notice that follows says what was seen and what to do.`
    : `The subagent stalled and was moved to the background (sessionID: ${sessionID}). It may still be thinking. ${SubagentAdvice.moved(tools)}`

const CANCELLED = "Subagent cancelled"

/** The error of a foreground call whose child did not finish. It starts as opencode's own does. */
export const unfinished = (sessionID: string, { state, text }: SubagentNotice.Notice): string =>
  state === "error"
    ? `Subagent failed (sessionID: ${sessionID}): ${text}`
    : `Subagent cancelled (sessionID: ${sessionID})${text.startsWith(CANCELLED) ? text.slice(CANCELLED.length) : `\n${text}`}`

const textOf = ({ content }: Tool.Result) =>
  typeof content === "string" ? content : content?.map((item) => (item.type === "text" ? item.text : "")).join("")

/** Puts a line above a result or an error. It cannot go below, where the last line is a cursor or the next step. */
export function prepend(event: ToolHooks["execute.after"], line: string): void {
  if (event.status === "error") return void (event.error.message = `${line}\n${event.error.message}`)
  event.result = { ...event.result, content: `${line}\n${textOf(event.result) ?? ""}` }
}

/** Adds a mention of the supervision tools to a result of `subagent`. A finished answer that fits stays as it is. */
export function point(event: ToolHooks["execute.after"], live: RunTree.Interface): void {
  const tools = SubagentAdvice.toolsOf(live.get(event.sessionID))
  if (event.status === "error" || !tools.includes("session_messages")) return
  const { metadata } = event.result
  const text = textOf(event.result)
  if (text === undefined || !Predicate.isString(metadata?.sessionID)) return
  const replace = (next: string) => void (event.result = { ...event.result, content: next })
  if (metadata.status === "running")
    return replace(
      live.get(metadata.sessionID)?.moved
        ? moved(metadata.sessionID, tools, live.get(metadata.sessionID)?.movedFor)
        : `${text}\n${SubagentAdvice.launched(tools)}`,
    )
  // opencode cuts a long result by whole lines from its end, so only a first line is sure to be seen.
  if (SubagentText.exceeds(text, SuperviseOutput.LIMIT))
    replace(
      `This answer has ${Buffer.byteLength(text)} bytes. If it is cut short below, read all of it with session_messages (sessionID: ${metadata.sessionID}).\n${text}`,
    )
}
