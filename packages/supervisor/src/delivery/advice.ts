export * as SubagentAdvice from "./advice.js"

import { causeOfEnding, INTERRUPT_CALL, REMEDIES, remedy, type LastRun } from "#api/advice"
import type { Subagent } from "#api/subagent"
import { SubagentText } from "../text.js"

/**
 * This module fits the remedies of `#api/advice`, and the next step after a launch or a refusal, to a parent's tools. A
 * piece of advice is a function of the tools that the parent was last offered, so it never names one that the parent
 * lacks. It is empty if the parent can do nothing.
 */
export type Advice = (tools: Tools) => string

export type Tools = readonly string[]

/** The tools that a session was last offered. Before its first request, only `subagent` is assumed. */
export const toolsOf = (session: { readonly tools?: Tools } | undefined): Tools => session?.tools ?? ["subagent"]

/** Gives the text if the parent has every tool that it needs, and otherwise nothing. */
export const using =
  (needs: string | Tools, text: string): Advice =>
  (tools) =>
    [needs].flat().every((tool) => tools.includes(tool)) ? text : ""

const given = (pieces: ReadonlyArray<Advice | string>, tools: Tools) =>
  pieces.map((piece) => (typeof piece === "string" ? piece : piece(tools))).filter((text) => text !== "")

/** The first of these that the parent can follow. */
export const first =
  (...pieces: ReadonlyArray<Advice | string>): Advice =>
  (tools) =>
    given(pieces, tools)[0] ?? ""

/** All of these sentences that the parent can follow. */
export const all =
  (...pieces: ReadonlyArray<Advice | string>): Advice =>
  (tools) =>
    given(pieces, tools).join(" ")

const or = new Intl.ListFormat("en", { type: "disjunction" })

/** One sentence that offers those of the choices that the parent has. */
export const choice =
  (lead: string, ...choices: readonly Advice[]): Advice =>
  (tools) => {
    const open = given(choices, tools)
    return open.length === 0 ? "" : `${lead} ${or.format(open)}.`
  }

/** An interrupt needs the permission to cancel. */
export const INTERRUPT: Tools = ["subagent_send", "subagent_cancel"]

/** For a child that is silent. `through` is the parent's own child, if the silent one is further down. */
export const stalled = (through?: string): Advice =>
  all(
    using("session_messages", "Read what it has written with session_messages."),
    choice(
      "Then call",
      using("subagent_wait", "subagent_wait to give it more time"),
      through
        ? using("subagent_cancel", "subagent_cancel to stop it")
        : using(INTERRUPT, `${INTERRUPT_CALL} to restart its step`),
      using("subagent_fork", "subagent_fork to finish from its work"),
    ),
  )

const orCancel = using("subagent_cancel", "To stop it, call subagent_cancel.")

/** The one best next step for an alert. `inCall` says that a tool call is running, so the call is what is slow. */
export function alerted(
  kind: Subagent.Alert["kind"],
  facts: { through?: string; inCall?: boolean; limited?: boolean } = {},
): Advice {
  // Only its own parent can prompt a child.
  const send = (text: string, needs = INTERRUPT) => (facts.through ? orCancel : first(using(needs, text), orCancel))
  if (kind === "stalled") return stalled(facts.through)
  const {
    say = "",
    interrupt,
    steer,
  } = remedy(
    kind === "slow" && facts.inCall ? "slow_call" : kind === "retrying" && facts.limited ? "usage_limit" : kind,
  )
  if (steer) return send(steer, ["subagent_send"])
  return interrupt ? send(interrupt) : all(say)
}

/** For a child that has asked a question. */
export const asked: Advice = first(
  using("subagent_send", "Answer it with subagent_send. If only the user can decide, ask them first."),
  using("subagent", "Answer it by calling subagent with its sessionID."),
)

const READ = using("session_messages", "Read it with session_messages.")

/** Advises continuing the child itself if the parent can, and else a copy. `how` names arguments for the call. */
const resume = (lead: string, how = ""): Advice =>
  first(
    using("subagent_send", `${lead} call subagent_send${how && ` with ${how}`}.`),
    using("subagent_fork", `${lead} call subagent_fork${how && ` with ${how}`}.`),
    using("subagent", `${lead} call subagent with this sessionID${how && ` and ${how}`}.`),
  )

/** What is known of a child whose run has ended. */
export interface Ended extends LastRun {
  readonly model?: string
  /** The parent's model. It is known to work, or the parent could not read the advice. */
  readonly parentModel?: string
  /** After an overflow, a fork that stops before this message has room. Null if no such message exists. */
  readonly before?: string | null
}

const otherModel = ({ model, parentModel }: Ended, lead: string): Advice | string =>
  parentModel && model && parentModel !== model ? resume(lead, `model ${SubagentText.json(parentModel)}`) : ""

function overflowed({ before }: Ended): Advice {
  const cut = before
    ? `before ${SubagentText.json(before)}`
    : "before set to a message ID from the first half of its transcript"
  const fork = `Call subagent_fork with ${cut}. The copy has room, but knows nothing from that message on: say what is done, and have it keep its outputs small.`
  return first(
    before === null ? "" : using("subagent_fork", fork),
    using("subagent", "Call subagent for a new one, with a short prompt that says what is left to do."),
  )
}

/** The next step after a run. It is empty after a clean one, and never invites a restart of what somebody stopped. */
export function after(ended: Ended): Advice {
  const cause = causeOfEnding(ended)
  if (!cause) return all()
  const { say = "", switchModel = "", resume: lead = "" } = remedy(cause)
  if (cause === "overflow") return all(say, overflowed(ended))
  return all(say, first(switchModel && otherModel(ended, switchModel), lead && resume(lead)))
}

/** Says that the work of a run which did not complete is kept. */
export const kept = (lead = "Its work so far is kept"): Advice =>
  first(using("session_messages", `${lead}: read it with session_messages.`), `${lead}.`)

const ORPHANED = all(
  "Its orphanedShells still run, and will report nothing.",
  first(using("subagent_cancel", "End them with subagent_cancel."), "Tell the user."),
)

/** Who reads a record. */
export interface Reader {
  readonly sessionID: string
  readonly tools: Tools
  readonly model?: string
  /** It keeps asking for the status. */
  readonly polls?: boolean
}

const POLLING = all(
  "Do not poll: its result arrives unasked.",
  first(using("subagent_wait", "Call subagent_wait, or end your turn."), "End your turn."),
)

/** The `hint` of a status record. */
export function hint(status: Subagent.Status, reader: Reader, before?: Ended["before"]): string | undefined {
  // Only its own parent can prompt a child.
  const own = status.parentID === reader.sessionID
  const tools = own ? reader.tools : reader.tools.filter((tool) => tool !== "subagent_send" && tool !== "subagent")
  const { state, ending, errorType, model } = status
  if (state === "needs_input") return REMEDIES.needs_input.say
  if (status.question) return asked(tools) || undefined
  const through = own ? undefined : status.parentID
  if (state === "stalled") return stalled(through)(tools)
  const alert = status.alerts?.[0]
  if (alert)
    return alerted(alert.kind, { through, inCall: !!status.tool, limited: !!status.resumesAt })(tools) || undefined
  if (reader.polls && (state === "running" || state === "waiting")) return POLLING(tools)
  if (state === "claimed" && !ending) return all(REMEDIES.claimed.say, READ, resume(REMEDIES.claimed.resume))(tools)
  if (!ending || (state !== "idle" && state !== "claimed")) return undefined
  const step = after({ ending, errorType, model, parentModel: reader.model, before })
  return all(status.orphanedShells ? ORPHANED : "", step)(tools) || undefined
}

export const launched: Advice = using(
  "session_messages",
  "If it stalls or fails, use session_status and session_messages, then follow their advice.",
)

export const moved: Advice = first(
  using(
    ["subagent_wait", "session_messages"],
    "Call subagent_wait to get its result, or read what it has with session_messages.",
  ),
  "You will be notified when it finishes.",
)

export const silent: Advice = first(
  using("session_messages", "Its work is in its transcript: get it with session_messages."),
  using("subagent", "Its work is in its transcript: get it with a follow-up through subagent."),
)

/** The next step after each result of a tool that has one. */
export const next = {
  list: using("session_status", "session_status lists your subagents."),
  inbox: using("session_status", "session_status with this sessionID lists what is waiting."),
  readCancelled: using("session_messages", "Its work stays readable with session_messages."),
  readStalled: first(using("session_messages", "Read it with session_messages, or wait again."), "You can wait again."),
  readRest: first(using("session_messages", "Read all of it with session_messages."), "Ask it for the rest."),
  findDamage: using("session_messages", "session_messages shows where."),
  copyDamaged: using("subagent_fork", "Continue its work in a copy with subagent_fork."),
  stopOriginal: using("subagent_cancel", "Stop it with subagent_cancel if the fork replaces it."),
  getThrough: using(INTERRUPT, 'Use delivery "interrupt" to get through now.'),
} satisfies Record<string, Advice>

/** The next step after each refusal. */
export const refused = {
  deleted: using("session_status", 'Call session_status without "sessionID" to list the ones that are left.'),
  unlisted: using("session_status", "session_status lists them all."),
  unreadable: using("session_messages", "Read what is left of it with session_messages."),
  elsewhere: choice(
    "You can",
    using("session_messages", "read it with session_messages"),
    using("subagent_fork", "copy it with subagent_fork"),
    () => "ask the user to stop it from that process",
  ),
  damaged: all(READ, next.copyDamaged),
  notOwn: all("Ask that subagent to pass it on.", using("subagent_fork", "Or copy it with subagent_fork.")),
  startOver: all(
    using("session_messages", "Read what is left of it with session_messages."),
    using("subagent", "Start another with subagent."),
  ),
} satisfies Record<string, Advice>
