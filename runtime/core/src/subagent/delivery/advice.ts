export * as SubagentAdvice from "./advice.js"

import type { Subagent } from "#api/subagent"

/**
 * The one home of what a parent is told to do next. A piece of advice is a function of the tools that the parent was
 * last offered, so it never names one that the parent lacks. It is empty if the parent can do nothing.
 */
export type Advice = (tools: Tools) => string

export type Tools = readonly string[]

/** The tools of a session, as the registry has it. Until a request shows otherwise, it has opencode's own. */
export const toolsOf = (session: { readonly tools?: Tools } | undefined): Tools => session?.tools ?? ["subagent"]

/** This text, for a parent that has the tool. */
export const using =
  (tool: string, text: string): Advice =>
  (tools) =>
    tools.includes(tool) ? text : ""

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

/** For a child that is silent. `through` is the parent's own child, if the silent one is further down. */
export const stalled = (through?: string): Advice =>
  all(
    using("session_messages", "Read what it has written with session_messages."),
    choice(
      "Then call",
      using("subagent_wait", "subagent_wait to give it more time"),
      through
        ? using("subagent_cancel", "subagent_cancel to stop it")
        : using("subagent_send", 'subagent_send with delivery "interrupt" to restart its step'),
      using("subagent_fork", "subagent_fork to finish from its work"),
    ),
  )

const interrupt = 'subagent_send with delivery "interrupt"'
const orCancel = using("subagent_cancel", "To stop it, call subagent_cancel.")

/** The one best next step for an alert. `inCall`: a tool call is running, so it is that which is slow. */
export function alerted(kind: Subagent.Alert["kind"], facts: { through?: string; inCall?: boolean } = {}): Advice {
  // Only its own parent can prompt a child.
  const send = (text: string) => (facts.through ? orCancel : first(using("subagent_send", text), orCancel))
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
      return send("Unless the task is worth more, call subagent_send and tell it to finish with what it has.")
  }
}
