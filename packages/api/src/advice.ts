import type { Subagent } from "./subagent.js"

/** What to do about one cause. The supervisor leaves out each part that needs a tool which the parent lacks. */
export interface Remedy {
  /** What the parent is told, whatever its tools. */
  readonly say?: string
  /** Tells the parent to interrupt the child. */
  readonly interrupt?: string
  /** Tells the parent to send a message that the child reads after its step. */
  readonly steer?: string
  /** Leads to the call that continues the child on the parent's own model, which is known to work. */
  readonly switchModel?: string
  /** Leads to the call that continues the child, if its model is not switched. */
  readonly resume?: string
  /** What a person is told. */
  readonly person?: string
  /** The action that a client offers a person first. */
  readonly action?: "send" | "fork" | "retry"
}

export const INTERRUPT_CALL = 'subagent_send with delivery "interrupt"'

const needsPerson = (theUser: string, imperative: string): Remedy => ({
  say: `It fails again on this model until the user ${theUser}, which only they can do: tell them.`,
  switchModel: "To go on now,",
  resume: "Once they have, or have named another model,",
  person: `It fails again on this model until you ${imperative}. Then retry it, or retry it now with another model.`,
  action: "retry",
})

/** The next step for each cause, for the parent's model and for a person. */
export const REMEDIES = {
  // These are of a run that is open.
  needs_input: { say: "Only the user can answer this.", person: "It waits until you answer." },
  unanswered: { say: "Only the user can answer this. Tell them that it waits." },
  question: { person: "Its parent has been asked. You can answer first.", action: "send" },
  // After a stall or an overflow, the supervisor adds calls that depend on the parent's place and the child's history.
  stalled: {
    person: "Retry it, and it goes on from what it has written. If its model is only thinking, it may still go on.",
    action: "retry",
  },
  looping: {
    interrupt: `Call ${INTERRUPT_CALL}, and tell it why this call cannot work and what to do instead.`,
    person: "Send it a message that says what to try instead, or stop it.",
    action: "send",
  },
  slow: {
    interrupt: `Unless it should take this long, call ${INTERRUPT_CALL}, and tell it to go on in smaller steps.`,
    person: "Read what it is doing. You can interrupt it with a message.",
  },
  slow_call: {
    interrupt: `Unless it should take this long, call ${INTERRUPT_CALL}, which ends the call, and say how to go on without it.`,
  },
  retrying: {
    interrupt: `opencode keeps trying. If you cannot wait, call ${INTERRUPT_CALL} and a model of another provider.`,
    person: "It tries again by itself. If this goes on, retry it with another model.",
  },
  usage_limit: {
    interrupt: `If you cannot wait that long, call ${INTERRUPT_CALL} and a model of another provider.`,
    person: "It goes on by itself when the limit ends. To go on now, retry it with another model.",
    action: "retry",
  },
  spending: {
    steer: "Unless the task is worth more, call subagent_send and tell it to finish with what it has.",
    person: "Read what it is doing, and stop it if that is not worth the cost.",
  },
  claimed: {
    say: "Another opencode process may be running it.",
    resume: "If none is,",
    person: "Its process has ended, or another one runs it. Fork it, and a copy goes on from what it has written.",
    action: "fork",
  },

  // These are of a run that has ended.
  quota: needsPerson("adds credit or raises the quota", "add credit or raise the quota"),
  auth: needsPerson("signs in again or mends the key", "sign in again or mend the key"),
  no_route: needsPerson("makes it available", "make it available"),
  overflow: {
    say: "Its context is too long for its model, so a follow-up fails the same way.",
    person:
      "Its context is too long for its model, so a message or a fork fails the same way on that model. Choose one with a larger context, or ask its parent to start a new subagent for what is left.",
  },
  provider: {
    switchModel: "Its provider may still be failing. To go on now,",
    resume: "To try again,",
    person: "Retry it, with another model if its provider is still failing.",
    action: "retry",
  },
  blocked: {
    say: "The provider blocked it, and may do so again: tell the user.",
    resume: "If the task can be put another way,",
    person: "The provider blocked it, and may do so again. Send it a message that puts the task another way.",
    action: "send",
  },
  output_limit: {
    resume: "To have it go on in smaller pieces,",
    person: "Send it a message that tells it to go on in smaller pieces.",
    action: "send",
  },
  failed: {
    resume: "To continue it,",
    person: "Retry it, or send it a message that says how to go on.",
    action: "send",
  },
  cut_off: {
    resume: "To continue it,",
    person: "Fork it, and a copy goes on from what it has written.",
    action: "fork",
  },
  agent_steps: { resume: "To give it more steps,", person: "Send it a message to give it more steps." },
  unchecked: { person: "Its check did not run, so nothing shows that the task is done. Run that command yourself." },
  tree_cost: {
    say: "No subagent starts until the user raises that setting: tell them.",
    person: "No subagent of this session starts until you raise limits.tree_cost.",
  },
  limit: {
    resume: "If the rest is worth as much again,",
    person: "If the rest is worth as much again, send it a message.",
  },
  looped: {
    resume: "If you know why that call fails, or another way,",
    person: "It kept repeating a call that fails. Send it a message that says what to try instead.",
    action: "send",
  },
  rejected: { say: "Do not have it try that again.", resume: "If the task can be done without it, say so:" },
  abandoned: { say: "If it was the user who interrupted you, do not restart it unless they ask." },
  stopped: { say: "Do not restart it unless the user asks." },
} satisfies Record<string, Remedy>

export type Cause = keyof typeof REMEDIES

export const remedy = (cause: Cause): Remedy => REMEDIES[cause]

export const isCause = (word: string): word is Cause => Object.hasOwn(REMEDIES, word)

export interface LastRun {
  readonly ending: Subagent.Ending
  /** opencode's type of the error. */
  readonly errorType?: string
  /** The child was stopped along with its parent's step, which the user or a provider's error cut short. */
  readonly abandoned?: boolean
}

/** Undefined for a run that needs nothing more, such as a clean one or one that its parent stopped. */
export function causeOfEnding({ ending: { reason, by, cause }, errorType, abandoned }: LastRun): Cause | undefined {
  if (reason === "failed") {
    if (cause === "quota" || cause === "auth" || cause === "overflow") return cause
    if (errorType === "provider.no-route") return "no_route"
    if (cause === "rate_limit" || cause === "provider") return "provider"
    if (errorType === "provider.content-filter") return "blocked"
    return errorType === "output-limit" ? "output_limit" : "failed"
  }
  if (reason === "crash" || cause === "shutdown") return "cut_off"
  if (reason === "completed") return cause ? "agent_steps" : undefined
  if (cause === "tree_cost" || cause === "rejected") return cause
  if (reason === "limit") return cause === "looping" ? "looped" : "limit"
  if (cause === "parent_failed") return "failed"
  if (abandoned) return "abandoned"
  return by === "user" || by === "plugin" ? "stopped" : undefined
}
