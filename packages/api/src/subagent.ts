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
   * Of a failure: `auth`, `quota`, `rate_limit`, `overflow`, `provider` or `other`. Of a limit: its key, or `looping`. Otherwise
   * `rejected` (an ask), `agent_steps` (the agent allows no more), `removed`, `parent_failed` (the step that waited for
   * it), or `shutdown` (its server was stopped, which leaves one in the background `claimed`).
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
  /** Its parent has been sent a notice of it. Only `snapshot` gives this. */
  told: Schema.optionalKey(Schema.Boolean),
  /** No rescue is left for a stall, or a call hangs, and its parent has been told and is not at work. Only `snapshot` gives this. */
  givenUp: Schema.optionalKey(Schema.Boolean),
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

export const Rejected = Schema.Struct({ tool: Schema.optionalKey(Schema.String), summary: Schema.String })
export type Rejected = typeof Rejected.Type

/** The latest attempt at a task's check. With 0 `attempts` it was refused, and `output` says why. */
export const Check = Schema.Struct({
  command: Schema.String,
  passed: Schema.Boolean,
  attempts: Schema.Finite,
  /** The end of what it printed, if it failed. */
  output: Schema.optionalKey(Schema.String),
})
export type Check = typeof Check.Type

/** A file that a subagent changed. */
export const ChangedFile = Schema.Struct({
  /** From the project's root. It is a subagent's text: show it as text. */
  path: Schema.String,
  status: Schema.Literals(["added", "modified", "deleted"]),
  /** In lines. */
  added: Schema.Finite,
  removed: Schema.Finite,
  binary: Schema.optionalKey(Schema.Boolean),
  /** It changed while a command of the subagent ran, so a person or a sibling may have changed it. */
  shell: Schema.optionalKey(Schema.Boolean),
  /** No copy of it was kept, so it has no diff, and can be neither undone nor applied. */
  tooLarge: Schema.optionalKey(Schema.Boolean),
  /** The change is not in the project: it was undone, or is only in a worktree. `apply` brings it in. */
  pending: Schema.optionalKey(Schema.Boolean),
  /** It is `pending`, but a part of the change is in the project. `undo` takes that part out. */
  partly: Schema.optionalKey(Schema.Boolean),
  /** The IDs of the siblings that changed it too. */
  also: Schema.optionalKey(Schema.Array(Schema.String)),
})
export type ChangedFile = typeof ChangedFile.Type

/** The status record of one descendant. Fields that do not apply are left out. */
export const Status = Schema.Struct({
  sessionID: Schema.String,
  parentID: Schema.String,
  rootSessionID: Schema.String,
  agent: Schema.optionalKey(Schema.String),
  description: Schema.optionalKey(Schema.String),
  /** As `providerID/modelID`. */
  model: Schema.optionalKey(Schema.String),
  state: State,
  /** How the last run went. */
  outcome: Schema.optionalKey(Outcome),
  /** Why the last run ended, and who ended it. An open run has it only if it replaced another. */
  ending: Schema.optionalKey(Ending),
  /** The ISO time of its last sign of life. */
  lastActivity: Schema.String,
  /** The time since then, while a run is unfinished. */
  quietMs: Schema.optionalKey(Schema.Finite),
  /** How many messages it has yet to read. */
  pendingInbox: Schema.Finite,
  /** A result of it waits for its parent's next step. Events do not give this. */
  unread: Schema.optionalKey(Schema.Boolean),
  /** Its last run went wrong, and since then it has not been continued, forked or dismissed. */
  unresolved: Schema.optionalKey(Schema.Boolean),
  /** The agents above it have been told of its trouble, and none of them is at work. Events do not give this. */
  unheeded: Schema.optionalKey(Schema.Boolean),
  /** It is idle, but has yet to get the result of a subagent below it that is `claimed`. Events do not give this. */
  awaiting: Schema.optionalKey(Schema.Boolean),
  /** Its place in the queue for a running slot, from 1. */
  queued: Schema.optionalKey(Schema.Finite),
  /** The open step. `writing` is `text`, `reasoning` or a tool's name. */
  step: Schema.optionalKey(
    Schema.Struct({ runningMs: Schema.Finite, chars: Schema.Finite, writing: Schema.optionalKey(Schema.String) }),
  ),
  /** The open alerts, oldest first. */
  alerts: Schema.optionalKey(Schema.Array(Alert)),
  /** The running tool that started first. */
  tool: Schema.optionalKey(Schema.Struct({ name: Schema.String, runningMs: Schema.Finite })),
  retry: Schema.optionalKey(Schema.Struct({ attempt: Schema.Finite, error: Schema.String, inMs: Schema.Finite })),
  /** Its oldest open ask. */
  needsInput: Schema.optionalKey(Schema.Struct({ kind: AskKind, requestID: Schema.String, summary: Schema.String })),
  /** What it has asked its parent, and the ISO time of that, while it waits for the answer. */
  question: Schema.optionalKey(Schema.Struct({ text: Schema.String, since: Schema.String })),
  /** The last line of its latest text, while it runs. A change of this sends no event. */
  saying: Schema.optionalKey(Schema.String),
  /** The ISO time at which its provider's usage limit ends. A run that is open goes on then. */
  resumesAt: Schema.optionalKey(Schema.String),
  /** The check of the current or last run, once that has been tried. */
  check: Schema.optionalKey(Check),
  /** Why the last run failed, or the state is `unknown`. */
  error: Schema.optionalKey(Schema.String),
  /** opencode's type of a run's `error`. */
  errorType: Schema.optionalKey(Schema.String),
  /** The tools that failed or were cut in the current or last run. */
  failedTools: Schema.optionalKey(Schema.Array(Schema.String)),
  /** The ask whose rejection ended the last run. */
  rejected: Schema.optionalKey(Rejected),
  /** The files that its own calls changed, or that changed while its commands ran. Only `session_status` with an ID gives them. */
  files: Schema.optionalKey(Schema.Array(Schema.String)),
  /** How many more did not fit. */
  moreFiles: Schema.optionalKey(Schema.Finite),
  /** How many files and lines it changed itself, by any tool. */
  changes: Schema.optionalKey(
    Schema.Struct({
      files: Schema.Finite,
      added: Schema.Finite,
      removed: Schema.Finite,
      undone: Schema.optionalKey(Schema.Boolean),
    }),
  ),
  /** The git worktree that it works in. `applied`: the project has all that it changed there. */
  worktree: Schema.optionalKey(Schema.Struct({ directory: Schema.String, applied: Schema.Boolean })),
  /** Commands that outlived their server and still run. A cancel ends them. */
  orphanedShells: Schema.optionalKey(Schema.Array(Schema.Struct({ command: Schema.String, pid: Schema.Finite }))),
  forkedFrom: Schema.optionalKey(Schema.String),
  /** The IDs of its copies, oldest first. */
  forks: Schema.optionalKey(Schema.Array(Schema.String)),
  /** Its run has not ended, and a copy that was made during that is at work or has succeeded. */
  takenOver: Schema.optionalKey(Schema.Boolean),
  tokens: Schema.Struct({
    input: Schema.Finite,
    output: Schema.Finite,
    reasoning: Schema.Finite,
    cache: Schema.Struct({ read: Schema.Finite, write: Schema.Finite }),
  }),
  /** In dollars. */
  cost: Schema.Finite,
  /** The totals with its own subagents, if it has any. */
  subtree: Schema.optionalKey(Schema.Struct({ sessions: Schema.Finite, cost: Schema.Finite })),
})
export type Status = typeof Status.Type

export const StateChange = Schema.Struct({ ...Status.fields, previous: Schema.optionalKey(State) })
export type StateChange = typeof StateChange.Type

/** All that a status light needs to know about a root and its descendants. */
export const Tree = Schema.Struct({
  rootSessionID: Schema.String,
  /** It stays `working` while a result is about to wake a session. A background shell alone leaves it `idle`. */
  state: Schema.Literals(["needs_input", "working", "idle"]),
  /** How many subagents are executing. */
  active: Schema.Finite,
  /** The open asks, the root's included. */
  needsInput: Schema.Array(Schema.Struct({ sessionID: Schema.String, kind: AskKind, requestID: Schema.String })),
  /** How many alerts are open. */
  alerts: Schema.optionalKey(Schema.Finite),
  /** The root has ended its turn, and its run stays open for its subagents. */
  held: Schema.optionalKey(Schema.Boolean),
  /** What the subagents have cost. A change of this alone sends no event. */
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
  /** The child existed before the call. */
  reused: Schema.Boolean,
  forkedFrom: Schema.optionalKey(Schema.String),
})
export type Link = typeof Link.Type

export const Snapshot = Schema.Struct({
  tree: Tree,
  sessions: Schema.Array(Status),
  /** The session that was asked for has ended its turn, and its run stays open for its subagents. */
  held: Schema.optionalKey(Schema.Boolean),
  /** What is wrong with the settings. */
  problems: Schema.optionalKey(Schema.Array(Problem)),
})
export type Snapshot = typeof Snapshot.Type

const SessionRef = Schema.Struct({ sessionID: Schema.String })

/** Pass the `cursor` of a page to get the page after it, which is older. The last page has none. */
const cursor = Schema.optional(Schema.String)
const limit = Schema.optional(Schema.Int.check(Schema.isGreaterThanOrEqualTo(1)))
/** Whom the parent is told of. The default is `plugin`. */
const by = Schema.optional(Schema.Literals(["user", "plugin"]))
/** `providerID/modelID`. */
const model = Schema.optional(Schema.String)
const Strings = Schema.Array(Schema.String)
const keep = Schema.optional(Strings)

/** A subagent, or without `parentID` the root of a tree. */
export const Found = Schema.Struct({
  sessionID: Schema.String,
  parentID: Schema.optionalKey(Schema.String),
  title: Schema.optionalKey(Schema.String),
  /** Call the methods that change a subagent in this location, whose agents and models it uses. */
  directory: Schema.String,
})
export type Found = typeof Found.Type

export const Trees = Schema.Struct({
  /** The newest root first, or with `all` or `since` the tree whose subagents were last active, which can change between pages. */
  trees: Schema.Array(
    Schema.Struct({
      ...Found.fields,
      tree: Tree,
      /** With `unresolved` or `since`, the records of the subagents that it was listed for. */
      sessions: Schema.optionalKey(Schema.Array(Status)),
    }),
  ),
  /** What is wrong with this location's supervision settings. */
  problems: Schema.optionalKey(Schema.Array(Problem)),
  cursor,
})
export type Trees = typeof Trees.Type

/** One piece of a transcript. The label is ours and is one line. The text is a child's: show it as text. */
export const Block = Schema.Struct({
  messageID: Schema.String,
  /** An ISO time. */
  time: Schema.optionalKey(Schema.String),
  label: Schema.String,
  text: Schema.optionalKey(Schema.String),
})
export type Block = typeof Block.Type

export const Messages = Schema.Struct({
  /** Oldest first. */
  blocks: Schema.Array(Block),
  /** How many damaged messages and deleted output files a `query` could not search. */
  gaps: Schema.optionalKey(Schema.Finite),
  cursor,
})
export type Messages = typeof Messages.Type

/** A stretch of a subagent's run that was no plain work. Spans can overlap. */
export const Span = Schema.Struct({
  /**
   * It waited for a `person` to answer an ask, for its `parent` to answer a question, for its own `subagents` or for a
   * `slot`. Or its model's `silence` lasted for the stall time-out, its provider made it `retry`, or it was in a `loop`.
   */
  kind: Schema.Literals(["person", "parent", "subagents", "slot", "silence", "retry", "loop"]),
  startedAt: Schema.String,
  durationMs: Schema.Finite,
  /** It goes on. */
  open: Schema.optionalKey(Schema.Boolean),
  /** How often a loop made its call. */
  times: Schema.optionalKey(Schema.Finite),
})
export type Span = typeof Span.Type

/** What a call acts on, such as its command or its file. It is a model's text: show it as text. */
const target = Schema.optionalKey(Schema.String)

/** A tool call or a run. Its times are ISO times. */
export const TimelineEntry = Schema.Struct({
  id: Schema.String,
  kind: Schema.Literals(["tool_call", "subagent_run"]),
  /** The tool, or the agent of a run. */
  name: Schema.String,
  /** `queued`: the model is still writing the input. A shell that exits non-zero has `failed`. */
  status: Schema.Literals(["queued", "running", "succeeded", "failed", "cancelled", "timed_out"]),
  sessionID: Schema.optionalKey(Schema.String),
  /** A call starts when the model begins to write it, so its duration includes an ask. */
  startedAt: Schema.String,
  endedAt: Schema.optionalKey(Schema.String),
  durationMs: Schema.optionalKey(Schema.Finite),
  lastActivityAt: Schema.optionalKey(Schema.String),
  /** Of a run, the tool call that started it. Of a subagent's tool call, its run. */
  parentID: Schema.optionalKey(Schema.String),
  errorSummary: Schema.optionalKey(Schema.String),
  target,
  /** In the order of their start. Only a subagent's runs and calls have them. */
  spans: Schema.optionalKey(Schema.Array(Span)),
  /** Its duration without the spans in which it waited. It is absent if there were none. */
  workMs: Schema.optionalKey(Schema.Finite),
  /** Of a run, the call that worked for longest. */
  slowest: Schema.optionalKey(Schema.Struct({ name: Schema.String, target, workMs: Schema.Finite })),
  /** The end of its server cut it off. It took at least its duration, and has none if that is not known. */
  cutOff: Schema.optionalKey(Schema.Boolean),
})
export type TimelineEntry = typeof TimelineEntry.Type

export const Timeline = Schema.Struct({
  /** Oldest first. */
  entries: Schema.Array(TimelineEntry),
  /** A stored message could not be read, so calls may be missing. */
  damaged: Schema.Boolean,
  cursor,
})
export type Timeline = typeof Timeline.Type

/** A piece of half-written work. */
export const Part = Schema.Struct({
  /**
   * `file` is the decoded content of a `write`, or of a file that a `patch` adds. `fragment` is the new text of an `edit`,
   * or the text of a `patch`: it is not a whole file. `input` is the raw input of any other call.
   */
  kind: Schema.Literals(["text", "reasoning", "file", "fragment", "input"]),
  tool: Schema.optionalKey(Schema.String),
  /** As the model wrote it. Show it, but do not write to it unchecked. */
  path: Schema.optionalKey(Schema.String),
  content: Schema.String,
  /** The subagent wrote this file whole later, so this is not its latest version. */
  stale: Schema.optionalKey(Schema.Boolean),
})
export type Part = typeof Part.Type

/** In the order in which they were written. There are none if the subagent left nothing unfinished. */
export const Recovered = Schema.Struct({ parts: Schema.Array(Part) })
export type Recovered = typeof Recovered.Type

/** `steer`: after the current step. `queue`: after the current turn. `interrupt`: at once, keeping what was written. */
export const Delivery = Schema.Literals(["steer", "queue", "interrupt"])
export type Delivery = typeof Delivery.Type

export const Sent = Schema.Struct({
  sessionID: Schema.String,
  inboxID: Schema.String,
  /** How the prompt reached a run. Absent if none was open, and the prompt began one. */
  delivery: Schema.optionalKey(Delivery),
  /** The state of the run that it joined. A stalled run does not read it until its model answers. */
  joined: Schema.optionalKey(State),
  /** What the caller should know, a sentence each. */
  notes: Strings,
})
export type Sent = typeof Sent.Type

export const Forked = Schema.Struct({
  sessionID: Schema.String,
  /** The copy lacks a stored message that is damaged. */
  damaged: Schema.Boolean,
  /** Only `replace` stops the source. `elsewhere`: another opencode process runs it. */
  source: Schema.Struct({ sessionID: Schema.String, state: Schema.Literals(["running", "stopped", "elsewhere"]) }),
})
export type Forked = typeof Forked.Type

/** The IDs of sessions that ran, the commands of shells, and the IDs of queued messages. */
const Work = Schema.Struct({ sessions: Strings, shells: Strings, queued: Strings })

export const Stopped = Schema.Struct({
  stopped: Work,
  /** What could not be stopped. */
  left: Work,
  /** The IDs of the sessions that were deleted. A cancel deletes none. */
  removed: Strings,
  /** What the caller should know, a sentence each. */
  notes: Strings,
})
export type Stopped = typeof Stopped.Type

/** A rejection with a `message` lets the subagent go on, and one without ends its run. */
export const Answer = Schema.Struct({
  ...SessionRef.fields,
  decision: Schema.Literals(["allow", "reject"]),
  message: Schema.optional(Schema.String),
  /** The ask that the person has seen. If it is no longer open, nothing is answered. */
  requestID: Schema.optional(Schema.String),
  by,
})
export type Answer = typeof Answer.Type

/** What a subagent and its own subagents changed. */
export const Changes = Schema.Struct({
  files: Schema.Array(ChangedFile),
  /** A unified diff that `git apply` takes, from the project's root. */
  diff: Schema.optionalKey(Schema.String),
  /** It may have made changes that could not be seen, by a command or in a repository inside its worktree. */
  partial: Schema.optionalKey(Schema.Boolean),
})
export type Changes = typeof Changes.Type

/** What an undo or an apply did. */
export const Moved = Schema.Struct({
  /** The paths that it changed. */
  files: Strings,
  /** What the caller should know, a sentence each. */
  notes: Strings,
})
export type Moved = typeof Moved.Type

const Targets = Schema.Struct({ sessionIDs: Strings, by })

const Refusal = Schema.toStandardSchemaV1(Schema.Struct({}))

/** An error's `message` is for a person, and names the next step. */
const errors = {
  not_found: Refusal,
  invalid: Refusal,
  /** A rule forbids it. */
  denied: Refusal,
  /** Another opencode process runs the subagent. */
  elsewhere: Refusal,
  /** A stored message cannot be read. */
  damaged: Refusal,
}

const method = <Input extends Schema.Codec<unknown, unknown>, Output extends Schema.Codec<unknown, unknown>>(
  input: Input,
  output: Output,
) => ({ input: Schema.toStandardSchemaV1(input), output: Schema.toStandardSchemaV1(output), errors })

/** For `client.rpc(Subagent.Rpc)` and `ctx.rpc(Subagent.Rpc)`, in the Effect and the Promise flavour. */
export const Rpc = {
  id: "subagent",
  methods: {
    /** Gives the summary and the status records of that session's tree, and any `problems` with the settings. */
    snapshot: {
      input: Schema.toStandardSchemaV1(SessionRef),
      output: Schema.toStandardSchemaV1(Snapshot),
      errors: { not_found: Schema.toStandardSchemaV1(SessionRef) },
    },
    /**
     * Lists the roots that have unfinished subagents, or with `all` any. With `unresolved` it adds those
     * that have such a subagent. With `since`, an ISO time, it lists those with a subagent that is unfinished or was
     * active after it. Without `everywhere`, only this project's.
     */
    trees: method(
      Schema.Struct({
        all: Schema.optional(Schema.Boolean),
        unresolved: Schema.optional(Schema.Boolean),
        since: Schema.optional(Schema.String),
        everywhere: Schema.optional(Schema.Boolean),
        cursor,
      }),
      Trees,
    ),
    /** Gives up to ten sessions whose ID starts or ends with `id`, each with its directory. */
    find: method(Schema.Struct({ id: Schema.String }), Schema.Struct({ sessions: Schema.Array(Found) })),
    /** Reads or searches a transcript, drafts included. */
    messages: method(
      Schema.Struct({
        ...SessionRef.fields,
        query: Schema.optional(Schema.String),
        full: Schema.optional(Schema.Boolean),
        limit,
        cursor,
      }),
      Messages,
    ),
    /** Lists a session's tool calls and runs. */
    timeline: method(Schema.Struct({ ...SessionRef.fields, limit, cursor }), Timeline),
    /** Gives the latest draft, decoded, as `parts`. */
    recover: method(SessionRef, Recovered),
    /** Sends a subagent a message. */
    send: method(
      Schema.Struct({ ...SessionRef.fields, prompt: Schema.String, delivery: Schema.optional(Delivery), model, by }),
      Sent,
    ),
    /** Copies a subagent and prompts the copy, whose result goes to the source's parent. `replace` then stops the source. */
    fork: method(
      Schema.Struct({
        ...SessionRef.fields,
        prompt: Schema.String,
        before: Schema.optional(Schema.String),
        replace: Schema.optional(Schema.Boolean),
        model,
        by,
      }),
      Forked,
    ),
    /** Has a subagent that is in trouble go on now, from its draft. */
    retry: method(Schema.Struct({ ...SessionRef.fields, model, by }), Sent),
    /** Answers the ask with this `requestID`, or else a subagent's oldest open ask or its `question`, and gives what that was. */
    answer: method(Answer, Schema.Struct({ kind: AskKind, summary: Schema.String })),
    /** Says that these subagents' last runs need nothing more, so that they are no longer `unresolved`. */
    dismiss: method(Schema.Struct({ sessionIDs: Strings }), Schema.Struct({})),
    /** Says that a script waits for this session's tree, which then waits at most ten minutes for a usage limit. */
    unattended: method(SessionRef, Schema.Struct({})),
    /** Gives the files that a subagent and those below it changed, and without `stat` their diff. */
    changes: method(Schema.Struct({ ...SessionRef.fields, stat: Schema.optional(Schema.Boolean) }), Changes),
    /**
     * Stops them, and takes all of those changes out of the files or none. The paths in `keep` stay as they are. Each
     * other file that is marked `shell` must be in `agreed`: put it there only when a person has seen it and agreed.
     */
    undo: method(Schema.Struct({ ...SessionRef.fields, agreed: Schema.optional(Strings), keep, by }), Moved),
    /** Puts into the files all that was undone or is only in the subagent's worktree, or nothing. */
    apply: method(Schema.Struct({ ...SessionRef.fields, keep, by }), Moved),
    /** Stops subagents, with all below them. */
    cancel: method(Targets, Stopped),
    /**
     * Stops and deletes them. `worktrees` has the directories of whose unapplied changes you warned the person. If another
     * has some, nothing is deleted. Without it, those count that the status records show.
     */
    remove: method(Schema.Struct({ ...Targets.fields, worktrees: Schema.optional(Strings) }), Stopped),
  },
  // An event's `location` is that of the tree's root. `state` and `tree` keep their order among themselves, but can come
  // just before the event of opencode's that caused them. A deleted subagent may get no last `state`.
  events: {
    /** An alert opened or closed. The data is the status record. */
    alert: { schema: Schema.toStandardSchemaV1(Status) },
    /** A tool call started, reused or forked a subagent. The data ties `toolCallID` to `childSessionID`. */
    linked: { schema: Schema.toStandardSchemaV1(Link) },
    /** A subagent's `state` changed. The data is the status record, with the `previous` state. */
    state: { schema: Schema.toStandardSchemaV1(StateChange) },
    /** A tree's summary changed, or a subagent in it was dismissed. */
    tree: { schema: Schema.toStandardSchemaV1(Tree) },
  },
} as const
