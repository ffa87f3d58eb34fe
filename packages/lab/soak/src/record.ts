import { nesting, rules } from "#lab/config"
import type { LabOptions } from "#lab/lab"
import type { Session } from "#lab/session"
import type { Json } from "#lab/wire"

/** Only a `write` asks. The supervision has no settings, so rescue and the held run are on. */
export const unattended: LabOptions = {
  config: [nesting, rules("allow", "subagent_cancel", "subagent_remove"), rules("ask", "edit")],
  record: false,
}

/** Makes the marks by which each prompt and each answer is found again: `[a1]`, `[p2]`. */
export function marker() {
  const made = { count: 0 }
  return (kind: "answer" | "prompt") => `[${kind[0]}${++made.count}]`
}

export const marks = (kind: "answer" | "prompt", text: string): string[] =>
  text.match(new RegExp(`\\[${kind[0]}\\d+\\]`, "g")) ?? []

/** What a parent got about one run of a child. */
export interface Result {
  childID: string
  via: "notice" | "call"
  state: string
  answers: string[]
  text: string
  /** When it came, in epoch milliseconds. */
  at: number
  /** It is still in the inbox. */
  pending: boolean
}

/** The state of the result that each outcome of a run gives. */
export const STATES = { succeeded: "completed", failed: "error", interrupted: "cancelled" }

/** A result in a form that can be compared. What a cancelled one quotes is not promised, and so is left out. */
export const summary = (state: string, answers: string[]) =>
  [state, ...(state === "cancelled" ? [] : answers)].join(" ")

/** A finished run. A wake-up that found nothing to do does not count as one. */
export interface Run {
  outcome: keyof typeof STATES
  answers: string[]
  endedAt: number
  /** It took no step, and the run before it was interrupted too. */
  straggler: boolean
}

/** What the store holds of one session, read through the HTTP API alone. */
export interface Stored {
  results: Result[]
  runs: Run[]
  prompts: { mark: string; pending: boolean }[]
  inbox: number
}

export async function read(session: Session): Promise<Stored> {
  // The inbox comes first, so that an item which is delivered between the two reads is not missed.
  const inbox = await session.inbox()
  const messages = await session.messages()
  const waiting = inbox
    .filter((item) => !messages.some((message) => message.id === item.id))
    .map((item) => ({ ...item.payload, type: item.type, time: item.time, pending: true }))
  const all = [...messages, ...waiting]
  return {
    results: all.flatMap((message) => [...notice(message), ...(message.content ?? []).flatMap(returned)]),
    // A fork's copies of messages end in a number, and are of its source's runs.
    runs: runs(messages.filter((message) => !/^msg_\w+_\d+$/.test(message.id))),
    prompts: all
      .filter((message) => message.type === "user")
      .flatMap((message) => marks("prompt", message.text).map((mark) => ({ mark, pending: message.pending === true }))),
    inbox: waiting.length,
  }
}

function notice({ type, metadata, text, time, pending = false }: Json): Result[] {
  if (type !== "synthetic" || metadata?.source !== "subagent") return []
  const { childID, state } = metadata
  return [{ childID, via: "notice", state, answers: marks("answer", text), text, at: time.created, pending }]
}

const RETURNED = /^<subagent sessionID="(\w+)" state="(completed)"|^Subagent (failed|cancelled) \(sessionID: (\w+)\)/

function returned({ type, name, state, time }: Json): Result[] {
  if (type !== "tool" || (name !== "subagent" && name !== "subagent_fork")) return []
  const text: string = state.error?.message ?? state.content?.[0]?.text ?? ""
  const found = RETURNED.exec(text)
  if (!found) return []
  const how = found[2] ?? (found[3] === "failed" ? "error" : "cancelled")
  return [
    {
      childID: found[1] ?? found[4] ?? "",
      via: "call",
      state: how,
      answers: marks("answer", text),
      text,
      at: time.completed,
      pending: false,
    },
  ]
}

function runs(messages: Json[]): Run[] {
  const found: Run[] = []
  // A cut stream splits an answer over two steps.
  const texts: string[] = []
  for (const message of messages) {
    if (message.type === "assistant") texts.push(message.content.map((part: Json) => part.text ?? "").join(""))
    if (message.type !== "idle") continue
    const straggler = texts.length === 0 && found.at(-1)?.outcome === "interrupted"
    const answers = marks("answer", texts.splice(0).join(""))
    found.push({ outcome: message.outcome, answers, endedAt: message.time.created, straggler })
  }
  return found.filter((run) => run.outcome !== "succeeded" || run.answers.length > 0)
}
