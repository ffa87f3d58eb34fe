export * as Subagent from "./subagent.js"

import { Schema } from "effect"

export const State = Schema.Literals([
  "running",
  "stalled",
  "retrying",
  "needs_input",
  "waiting",
  "idle",
  "claimed",
  "unknown",
])
export type State = typeof State.Type

export const Outcome = Schema.Literals(["succeeded", "failed", "interrupted"])
export type Outcome = typeof Outcome.Type

/** How a run ended. */
export const Ending = Schema.Struct({
  reason: Schema.Literals(["completed", "failed", "cancelled", "replaced", "limit", "crash"]),
  by: Schema.optionalKey(Schema.Literals(["user", "agent", "plugin", "policy"])),
  /**
   * Of a failure: `auth`, `quota`, `rate_limit`, `overflow`, `provider` or `other`. Of a limit, its key. Of a rejected
   * ask, `rejected`.
   */
  cause: Schema.optionalKey(Schema.String),
})
export type Ending = typeof Ending.Type

const AskKind = Schema.Literals(["permission", "question"])

/** Something that looks wrong with a run. It closes when its cause ends. */
export const Alert = Schema.Struct({
  kind: Schema.Literals(["stalled", "looping", "slow", "retrying", "unanswered", "spending"]),
  /** An ISO time: when it opened. */
  since: Schema.String,
  /** One line for a person. */
  detail: Schema.String,
})
export type Alert = typeof Alert.Type

/** A setting that is wrong, or that cannot work. */
export const Problem = Schema.Struct({
  /** Such as `experimental.subagent_supervision.limits.cost`. */
  key: Schema.String,
  /** Whole sentences for a person. They name the key and give an example. */
  message: Schema.String,
  /** No subagent starts until it is corrected. */
  refuses: Schema.Boolean,
})
export type Problem = typeof Problem.Type

/** The status record of one descendant. Fields that do not apply are left out. */
export const Status = Schema.Struct({
  sessionID: Schema.String,
  parentID: Schema.String,
  rootSessionID: Schema.String,
  agent: Schema.optionalKey(Schema.String),
  description: Schema.optionalKey(Schema.String),
  /** `providerID/modelID`. */
  model: Schema.optionalKey(Schema.String),
  state: State,
  /** Of the last run, once it has ended. */
  outcome: Schema.optionalKey(Outcome),
  /** How the last run ended. While a run is open, it is there only if that run replaced another. */
  ending: Schema.optionalKey(Ending),
  /** An ISO time. */
  lastActivity: Schema.String,
  /** Time since `lastActivity`, while a run is unfinished. */
  quietMs: Schema.optionalKey(Schema.Finite),
  pendingInbox: Schema.Finite,
  /** Its place in the queue for a running slot, from 1. Its state is `waiting`. */
  queued: Schema.optionalKey(Schema.Finite),
  /** The open step. `writing` is `text`, `reasoning` or a tool's name, and `chars` counts all three. */
  step: Schema.optionalKey(
    Schema.Struct({ runningMs: Schema.Finite, chars: Schema.Finite, writing: Schema.optionalKey(Schema.String) }),
  ),
  /** The open alerts, oldest first. */
  alerts: Schema.optionalKey(Schema.Array(Alert)),
  /** The running tool that started first. */
  tool: Schema.optionalKey(Schema.Struct({ name: Schema.String, runningMs: Schema.Finite })),
  retry: Schema.optionalKey(Schema.Struct({ attempt: Schema.Finite, error: Schema.String, inMs: Schema.Finite })),
  needsInput: Schema.optionalKey(Schema.Struct({ kind: AskKind, requestID: Schema.String, summary: Schema.String })),
  error: Schema.optionalKey(Schema.String),
  /** Names of the tools that failed or were cut in the current or last run. */
  failedTools: Schema.optionalKey(Schema.Array(Schema.String)),
  forkedFrom: Schema.optionalKey(Schema.String),
  tokens: Schema.Struct({
    input: Schema.Finite,
    output: Schema.Finite,
    reasoning: Schema.Finite,
    cache: Schema.Struct({ read: Schema.Finite, write: Schema.Finite }),
  }),
  cost: Schema.Finite,
  /** If it has descendants: the totals of those and itself. */
  subtree: Schema.optionalKey(Schema.Struct({ sessions: Schema.Finite, cost: Schema.Finite })),
})
export type Status = typeof Status.Type

export const StateChange = Schema.Struct({ ...Status.fields, previous: Schema.optionalKey(State) })
export type StateChange = typeof StateChange.Type

/** All that a status light needs to know about a root and its descendants. */
export const Tree = Schema.Struct({
  rootSessionID: Schema.String,
  state: Schema.Literals(["needs_input", "working", "idle"]),
  /** How many descendants are executing. */
  active: Schema.Finite,
  needsInput: Schema.Array(Schema.Struct({ sessionID: Schema.String, kind: AskKind, requestID: Schema.String })),
  /** How many alerts are open. */
  alerts: Schema.optionalKey(Schema.Finite),
  /** What the descendants have cost, in dollars. A change of this alone sends no event. */
  cost: Schema.optionalKey(Schema.Finite),
})
export type Tree = typeof Tree.Type

/** Ties a tool call to the child that it started, reused or forked. */
export const Link = Schema.Struct({
  parentSessionID: Schema.String,
  childSessionID: Schema.String,
  rootSessionID: Schema.String,
  assistantMessageID: Schema.String,
  toolCallID: Schema.String,
  agent: Schema.String,
  description: Schema.String,
  background: Schema.Boolean,
  reused: Schema.Boolean,
  forkedFrom: Schema.optionalKey(Schema.String),
})
export type Link = typeof Link.Type

export const Snapshot = Schema.Struct({
  tree: Tree,
  sessions: Schema.Array(Status),
  /** What is wrong with the settings. */
  problems: Schema.optionalKey(Schema.Array(Problem)),
})
export type Snapshot = typeof Snapshot.Type

const SessionRef = Schema.Struct({ sessionID: Schema.String })

/** For `client.rpc(Subagent.Rpc)` and `ctx.rpc(Subagent.Rpc)`, in the Effect and the Promise flavour. */
export const Rpc = {
  id: "subagent",
  methods: {
    snapshot: {
      input: Schema.toStandardSchemaV1(SessionRef),
      output: Schema.toStandardSchemaV1(Snapshot),
      errors: { not_found: Schema.toStandardSchemaV1(SessionRef) },
    },
  },
  events: {
    alert: { schema: Schema.toStandardSchemaV1(Status) },
    linked: { schema: Schema.toStandardSchemaV1(Link) },
    state: { schema: Schema.toStandardSchemaV1(StateChange) },
    tree: { schema: Schema.toStandardSchemaV1(Tree) },
  },
} as const
