export * as RunLoop from "./loop.js"

import { createHash } from "node:crypto"
import { Predicate } from "effect"
import { SubagentSettings } from "../policy/settings.js"
import { SubagentText } from "../text.js"

/** A tool call that has ended. */
export interface Call {
  readonly tool: string
  readonly input: object | undefined
  readonly result: string
  readonly failed: boolean
  /** It is a command that exited with an error. It may have waited or changed something all the same. */
  readonly exited?: boolean
}

/** The call that is being repeated. Its input and result are excerpts. */
export interface Found {
  readonly print: string
  readonly tool: string
  readonly input: string
  readonly result: string
  readonly times: number
  /** A call that succeeds may be a poll. */
  readonly failing: boolean
  /** How many calls have gone by since the last that was part of a loop. */
  readonly since: number
}

export interface Info {
  /** Digests of the latest calls, oldest first. */
  readonly prints: readonly string[]
  /** How many of those came after the last pause or change. Only they can make a loop. */
  readonly counted: number
  readonly found?: Found
}

export const empty: Info = { prints: [], counted: 0 }

const WINDOW = SubagentSettings.LOOP_WINDOW

const WAITING_TOOL = /(^|_)(wait|sleep)/i
const WAITING_COMMAND =
  /\bsleep\W+[\d$s]|\bsetTimeout\(|(^|[;&|]|kubectl|docker)\s*wait\b|\brun watch\b|--(wait|watch)\b/i
const CHANGING_TOOL = /^(?!todo).*(edit|write|patch|replace)|^subagent(_send|_fork)?$/i
const CHANGING_COMMAND =
  /\b(sed|perl) +-\w*i|>\s*(?!\/dev\/null)[\w"'./~$]|<<|\b(tee|patch|mv|cp|rm|install)\s|\bgit +(apply|checkout|switch|stash|re[a-z]+|bisect)\b/

function command({ input }: Call): string {
  const text = Predicate.isObject(input) ? (input.command ?? input.code) : undefined
  return typeof text === "string" ? text : ""
}

const pauses = (call: Call) => !call.failed && (WAITING_TOOL.test(call.tool) || WAITING_COMMAND.test(command(call)))
const changes = (call: Call) => !call.failed && (CHANGING_TOOL.test(call.tool) || CHANGING_COMMAND.test(command(call)))

// A model does not always write the same arguments in the same order.
const sorted = (input: object) => Object.entries(input).toSorted(([a], [b]) => (a < b ? -1 : 1))

const digest = ({ tool, input, result }: Call) =>
  createHash("sha256")
    .update(JSON.stringify([tool, input && sorted(input)]))
    .update(result)
    .digest("base64")

/**
 * Adds a call. After a pause, or an edit that the run has not just made, the same call may well give another result,
 * so the count starts again. That also ends a loop, as does a run of other calls.
 */
export function add(loop: Info, call: Call, threshold: number): Info {
  const print = digest(call)
  const prints = [...loop.prints, print].slice(-WINDOW)
  if (pauses(call)) return { prints, counted: 0 }
  if (changes(call) && !loop.prints.includes(print)) return { prints, counted: 1 }
  const counted = Math.min(WINDOW, loop.counted + 1)
  const times = prints.slice(-counted).filter((each) => each === print).length
  const { found } = loop
  if (found?.print === print) return { prints, counted, found: { ...found, times: found.times + 1, since: 0 } }
  if (found && times >= threshold) return { prints, counted, found: { ...found, since: 0 } }
  if (found && found.since + 1 >= Math.max(5, WINDOW / (threshold - 1))) return { prints, counted: 1 }
  if (found) return { prints, counted, found: { ...found, since: found.since + 1 } }
  if (times < threshold) return { prints, counted }
  const input = SubagentText.excerpt(SubagentText.json(call.input ?? {}), 300)
  // The excerpt is copied through JSON, because a slice would keep the whole result in memory.
  const result = SubagentText.quote(call.result, 300)
  const failing = call.failed || call.exited === true
  return { prints, counted, found: { print, tool: call.tool, input, result, times, failing, since: 0 } }
}
