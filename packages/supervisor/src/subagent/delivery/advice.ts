export * as SubagentAdvice from "./advice.js"

import type { Subagent } from "#api/subagent"
import { SubagentText } from "../text.js"

/**
 * This module holds all that a parent is told to do next. A piece of advice is a function of the tools that the parent
 * was last offered, so it never names one that the parent lacks. It is empty if the parent can do nothing.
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
const interrupt = 'subagent_send with delivery "interrupt"'

/** For a child that is silent. `through` is the parent's own child, if the silent one is further down. */
export const stalled = (through?: string): Advice =>
  all(
    using("session_messages", "Read what it has written with session_messages."),
    choice(
      "Then call",
      using("subagent_wait", "subagent_wait to give it more time"),
      through
        ? using("subagent_cancel", "subagent_cancel to stop it")
        : using(INTERRUPT, `${interrupt} to restart its step`),
      using("subagent_fork", "subagent_fork to finish from its work"),
    ),
  )

const orCancel = using("subagent_cancel", "To stop it, call subagent_cancel.")

/** The one best next step for an alert. `inCall` says that a tool call is running, so the call is what is slow. */
export function alerted(kind: Subagent.Alert["kind"], facts: { through?: string; inCall?: boolean } = {}): Advice {
  // Only its own parent can prompt a child.
  const send = (text: string, needs = INTERRUPT) => (facts.through ? orCancel : first(using(needs, text), orCancel))
  switch (kind) {
    case "stalled":
      return stalled(facts.through)
    case "looping":
      return send(`Call ${interrupt}, and tell it why this call cannot work and what to do instead.`)
    case "slow":
      return facts.inCall
        ? send(
            `Unless it should take this long, call ${interrupt}, which ends the call, and say how to go on without it.`,
          )
        : send(`Unless it should take this long, call ${interrupt}, and tell it to go on in smaller steps.`)
    case "retrying":
      return send(`opencode keeps trying. If you cannot wait, call ${interrupt} and a model of another provider.`)
    case "unanswered":
      return all("Only the user can answer this. Tell them that it waits.")
    case "spending":
      return send("Unless the task is worth more, call subagent_send and tell it to finish with what it has.", [
        "subagent_send",
      ])
  }
}

const READ = using("session_messages", "Read it with session_messages.")

/** Advises continuing the child itself if the parent can, and else a copy. `how` names arguments for the call. */
const resume = (lead: string, how = ""): Advice =>
  first(
    using("subagent_send", `${lead} call subagent_send${how && ` with ${how}`}.`),
    using("subagent_fork", `${lead} call subagent_fork${how && ` with ${how}`}.`),
    using("subagent", `${lead} call subagent with this sessionID${how && ` and ${how}`}.`),
  )

/** What is known of a child whose run has ended. */
export interface Ended {
  readonly ending: Subagent.Ending
  /** The child was stopped along with its parent's step, which the user or a provider's error cut short. */
  readonly abandoned?: boolean
  /** opencode's type of the error. */
  readonly errorType?: string
  readonly model?: string
  /** The parent's model. It is known to work, or the parent could not read the advice. */
  readonly parentModel?: string
  /** After an overflow, a fork that stops before this message has room. Null if no such message exists. */
  readonly before?: string | null
}

const otherModel = ({ model, parentModel }: Ended, lead: string): Advice | string =>
  parentModel && model && parentModel !== model ? resume(lead, `model ${SubagentText.json(parentModel)}`) : ""

const needsPerson = (ended: Ended, mend: string): Advice =>
  all(
    `It fails again on this model until the user ${mend}, which only they can do: tell them.`,
    first(otherModel(ended, "To go on now,"), resume("Once they have, or have named another model,")),
  )

function overflowed({ before }: Ended): Advice {
  const cut = before
    ? `before ${SubagentText.json(before)}`
    : "before set to a message ID from the first half of its transcript"
  const fork = `Call subagent_fork with ${cut}. The copy has room, but knows nothing from that message on: say what is done, and have it keep its outputs small.`
  return all(
    "Its context is too long for its model, so a follow-up fails the same way.",
    first(
      before === null ? "" : using("subagent_fork", fork),
      using("subagent", "Call subagent for a new one, with a short prompt that says what is left to do."),
    ),
  )
}

function failed(ended: Ended): Advice {
  const { cause } = ended.ending
  if (cause === "quota") return needsPerson(ended, "adds credit or raises the quota")
  if (cause === "auth") return needsPerson(ended, "signs in again or mends the key")
  if (cause === "overflow") return overflowed(ended)
  if (ended.errorType === "provider.no-route") return needsPerson(ended, "makes it available")
  if (cause === "rate_limit" || cause === "provider")
    return first(otherModel(ended, "Its provider may still be failing. To go on now,"), resume("To try again,"))
  if (ended.errorType === "provider.content-filter")
    return all(
      "The provider blocked it, and may do so again: tell the user.",
      resume("If the task can be put another way,"),
    )
  if (ended.errorType === "output-limit") return resume("To have it go on in smaller pieces,")
  return resume("To continue it,")
}

/** The next step after a run. It is empty after a clean one, and never invites a restart of what somebody stopped. */
export function after(ended: Ended): Advice {
  const { reason, by, cause } = ended.ending
  if (reason === "failed") return failed(ended)
  if (reason === "crash") return resume("To continue it,")
  if (reason === "completed") return cause ? resume("To give it more steps,") : all()
  if (cause === "tree_cost") return all("No subagent starts until the user raises that setting: tell them.")
  if (reason === "limit") return resume("If the rest is worth as much again,")
  if (cause === "rejected")
    return all("Do not have it try that again.", resume("If the task can be done without it, say so:"))
  if (cause === "parent_failed" || cause === "shutdown") return resume("To continue it,")
  if (ended.abandoned) return all("If it was the user who interrupted you, do not restart it unless they ask.")
  return by === "user" || by === "plugin" ? all("Do not restart it unless the user asks.") : all()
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
}

/** The `hint` of a status record. */
export function hint(status: Subagent.Status, reader: Reader, before?: Ended["before"]): string | undefined {
  // Only its own parent can prompt a child.
  const own = status.parentID === reader.sessionID
  const tools = own ? reader.tools : reader.tools.filter((tool) => tool !== "subagent_send" && tool !== "subagent")
  const { state, ending, errorType, model } = status
  if (state === "needs_input") return "Only the user can answer this."
  const through = own ? undefined : status.parentID
  if (state === "stalled") return stalled(through)(tools)
  const alert = status.alerts?.[0]
  if (alert) return alerted(alert.kind, { through, inCall: !!status.tool })(tools) || undefined
  if (state === "claimed" && !ending)
    return all("Another opencode process may be running it.", READ, resume("If none is,"))(tools)
  if (!ending || (state !== "idle" && state !== "claimed")) return undefined
  const next = after({ ending, errorType, model, parentModel: reader.model, before })
  return all(status.orphanedShells ? ORPHANED : "", next)(tools) || undefined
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
  damaged: all(READ, using("subagent_fork", "Continue its work in a copy with subagent_fork.")),
  notOwn: all("Ask that subagent to pass it on.", using("subagent_fork", "Or copy it with subagent_fork.")),
  startOver: all(
    using("session_messages", "Read what is left of it with session_messages."),
    using("subagent", "Start another with subagent."),
  ),
} satisfies Record<string, Advice>
