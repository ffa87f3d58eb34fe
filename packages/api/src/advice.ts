import type { Subagent } from "./subagent.js"

/** What a person can do with one key. `switch` is a retry on another model, and `replace` a fork that stops its source. */
export type Action = "answer" | "retry" | "switch" | "replace" | "stop"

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
  readonly action?: Action
  /** No agent can mend the cause. */
  readonly personOnly?: boolean
}

export const INTERRUPT_CALL = 'subagent_send with delivery "interrupt"'

const needsPerson = (theUser: string, imperative: string): Remedy => ({
  say: `It fails again on this model until the user ${theUser}, which only they can do: tell them.`,
  switchModel: "To go on now,",
  resume: "Once they have, or have named another model,",
  person: `It fails again on this model until you ${imperative}. Then retry it, or retry it now with another model.`,
  action: "switch",
  personOnly: true,
})

/** The next step for each cause, for the parent's model and for a person. */
export const REMEDIES = {
  // These are of a run that is open.
  needs_input: {
    say: "Only the user can answer this.",
    person: "It waits until you answer.",
    action: "answer",
    personOnly: true,
  },
  unanswered: { say: "Only the user can answer this. Tell them that it waits." },
  question: { person: "Its parent has been asked. You can answer first.", action: "answer" },
  // After a stall or an overflow, the supervisor adds calls that depend on the parent's place and the child's history.
  stalled: {
    person: "Retry it, and it goes on from what it has written. If its model is only thinking, it may still go on.",
    action: "retry",
  },
  looping: {
    interrupt: `Call ${INTERRUPT_CALL}, and tell it why this call cannot work and what to do instead.`,
    person: "Retry it, and it is told to go on another way. Or send it a message that says what to try instead.",
    action: "retry",
  },
  slow: {
    interrupt: `Unless it should take this long, call ${INTERRUPT_CALL}, and tell it to go on in smaller steps.`,
    person: "Read what it is doing. Unless it should take this long, retry it.",
    action: "retry",
  },
  slow_call: {
    interrupt: `Unless it should take this long, call ${INTERRUPT_CALL}, which ends the call, and say how to go on without it.`,
  },
  retrying: {
    interrupt: `opencode keeps trying. If you cannot wait, call ${INTERRUPT_CALL} and a model of another provider.`,
    person: "It tries again by itself. If this goes on, retry it with another model.",
    action: "switch",
  },
  usage_limit: {
    interrupt: `If you cannot wait that long, call ${INTERRUPT_CALL} and a model of another provider.`,
    person: "It goes on by itself when the limit ends. To go on now, retry it with another model.",
    action: "switch",
  },
  spending: {
    steer: "Unless the task is worth more, call subagent_send and tell it to finish with what it has.",
    person: "Read what it is doing, and stop it if that is not worth the cost.",
    action: "stop",
  },
  claimed: {
    say: "Another opencode process may be running it.",
    resume: "If none is,",
    person: "Its process has ended, or another one runs it. Fork it, and a copy goes on from what it has written.",
    action: "replace",
  },

  // These are of a run that has ended.
  quota: needsPerson("adds credit or raises the quota", "add credit or raise the quota"),
  auth: needsPerson("signs in again or mends the key", "sign in again or mend the key"),
  no_route: needsPerson("makes it available", "make it available"),
  overflow: {
    say: "Its context is too long for its model, so a follow-up fails the same way.",
    person:
      "Its context is too long for its model, so a message or a fork fails the same way on that model. Choose one with a larger context, or ask its parent to start a new subagent for what is left.",
    action: "switch",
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
    person:
      "The provider blocked it, and may do so again. Send it a message that puts the task another way, or retry it with another model.",
    action: "switch",
  },
  output_limit: {
    resume: "To have it go on in smaller pieces,",
    person: "Retry it, or send it a message that tells it to go on in smaller pieces.",
    action: "retry",
  },
  failed: {
    resume: "To continue it,",
    person: "Retry it, or send it a message that says how to go on.",
    action: "retry",
  },
  cut_off: {
    resume: "To continue it,",
    person: "Fork it, and a copy goes on from what it has written.",
    action: "replace",
  },
  agent_steps: { resume: "To give it more steps,", person: "Retry it to give it more steps.", action: "retry" },
  unchecked: { person: "Its check did not run, so nothing shows that the task is done. Run that command yourself." },
  tree_cost: {
    say: "No subagent starts until the user raises that setting: tell them.",
    person: "No subagent of this session starts until you raise limits.tree_cost. Then retry it.",
    action: "retry",
    personOnly: true,
  },
  limit: {
    resume: "If the rest is worth as much again,",
    person: "If the rest is worth as much again, retry it.",
    action: "retry",
  },
  looped: {
    resume: "If you know why that call fails, or another way,",
    person: "It kept repeating a call that fails. Retry it, or send it a message that says what to try instead.",
    action: "retry",
  },
  rejected: { say: "Do not have it try that again.", resume: "If the task can be done without it, say so:" },
  abandoned: { say: "If it was the user who interrupted you, do not restart it unless they ask." },
  stopped: { say: "Do not restart it unless the user asks." },
} satisfies Record<string, Remedy>

export type Cause = keyof typeof REMEDIES

export const remedy = (cause: Cause): Remedy => REMEDIES[cause]

export const isCause = (word: string): word is Cause => Object.hasOwn(REMEDIES, word)

/** Whether a run that ended so has left its task undone, although nobody chose to stop it. */
export function isTrouble(ending: Subagent.Ending): boolean {
  const cause = causeOfEnding({ ending })
  return cause !== undefined && remedy(cause).action !== undefined
}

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
