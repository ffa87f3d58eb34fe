// Generated from ../src/subagent.ts by `npx vitest run packages/api --update`.
export * as Subagent from "./subagent.js";
import { Schema } from "effect";
export const State = Schema.Literals([
    "running",
    "stalled",
    "retrying",
    "needs_input",
    "waiting",
    "idle",
    "claimed",
    "unknown",
]);
export const Outcome = Schema.Literals(["succeeded", "failed", "interrupted"]);
export const Ending = Schema.Struct({
    reason: Schema.Literals(["completed", "failed", "cancelled", "replaced", "limit", "crash"]),
    by: Schema.optionalKey(Schema.Literals(["user", "agent", "plugin", "policy"])),
    cause: Schema.optionalKey(Schema.String),
});
const AskKind = Schema.Literals(["permission", "question"]);
export const Alert = Schema.Struct({
    kind: Schema.Literals(["stalled", "looping", "slow", "retrying", "unanswered", "spending"]),
    since: Schema.String,
    detail: Schema.String,
    told: Schema.optionalKey(Schema.Boolean),
    givenUp: Schema.optionalKey(Schema.Boolean),
});
export const Problem = Schema.Struct({
    key: Schema.String,
    message: Schema.String,
    refuses: Schema.Boolean,
});
export const Rejected = Schema.Struct({ tool: Schema.optionalKey(Schema.String), summary: Schema.String });
export const Check = Schema.Struct({
    command: Schema.String,
    passed: Schema.Boolean,
    attempts: Schema.Finite,
    output: Schema.optionalKey(Schema.String),
});
export const ChangedFile = Schema.Struct({
    path: Schema.String,
    status: Schema.Literals(["added", "modified", "deleted"]),
    added: Schema.Finite,
    removed: Schema.Finite,
    binary: Schema.optionalKey(Schema.Boolean),
    shell: Schema.optionalKey(Schema.Boolean),
    tooLarge: Schema.optionalKey(Schema.Boolean),
    pending: Schema.optionalKey(Schema.Boolean),
    partly: Schema.optionalKey(Schema.Boolean),
    also: Schema.optionalKey(Schema.Array(Schema.String)),
});
export const Status = Schema.Struct({
    sessionID: Schema.String,
    parentID: Schema.String,
    rootSessionID: Schema.String,
    agent: Schema.optionalKey(Schema.String),
    description: Schema.optionalKey(Schema.String),
    model: Schema.optionalKey(Schema.String),
    state: State,
    outcome: Schema.optionalKey(Outcome),
    ending: Schema.optionalKey(Ending),
    lastActivity: Schema.String,
    quietMs: Schema.optionalKey(Schema.Finite),
    pendingInbox: Schema.Finite,
    unread: Schema.optionalKey(Schema.Boolean),
    unresolved: Schema.optionalKey(Schema.Boolean),
    unheeded: Schema.optionalKey(Schema.Boolean),
    awaiting: Schema.optionalKey(Schema.Boolean),
    queued: Schema.optionalKey(Schema.Finite),
    step: Schema.optionalKey(Schema.Struct({ runningMs: Schema.Finite, chars: Schema.Finite, writing: Schema.optionalKey(Schema.String) })),
    alerts: Schema.optionalKey(Schema.Array(Alert)),
    tool: Schema.optionalKey(Schema.Struct({ name: Schema.String, runningMs: Schema.Finite })),
    retry: Schema.optionalKey(Schema.Struct({ attempt: Schema.Finite, error: Schema.String, inMs: Schema.Finite })),
    needsInput: Schema.optionalKey(Schema.Struct({ kind: AskKind, requestID: Schema.String, summary: Schema.String })),
    question: Schema.optionalKey(Schema.Struct({ text: Schema.String, since: Schema.String })),
    saying: Schema.optionalKey(Schema.String),
    resumesAt: Schema.optionalKey(Schema.String),
    check: Schema.optionalKey(Check),
    error: Schema.optionalKey(Schema.String),
    errorType: Schema.optionalKey(Schema.String),
    failedTools: Schema.optionalKey(Schema.Array(Schema.String)),
    rejected: Schema.optionalKey(Rejected),
    files: Schema.optionalKey(Schema.Array(Schema.String)),
    moreFiles: Schema.optionalKey(Schema.Finite),
    changes: Schema.optionalKey(Schema.Struct({
        files: Schema.Finite,
        added: Schema.Finite,
        removed: Schema.Finite,
        undone: Schema.optionalKey(Schema.Boolean),
    })),
    worktree: Schema.optionalKey(Schema.Struct({ directory: Schema.String, applied: Schema.Boolean })),
    orphanedShells: Schema.optionalKey(Schema.Array(Schema.Struct({ command: Schema.String, pid: Schema.Finite }))),
    forkedFrom: Schema.optionalKey(Schema.String),
    forks: Schema.optionalKey(Schema.Array(Schema.String)),
    takenOver: Schema.optionalKey(Schema.Boolean),
    tokens: Schema.Struct({
        input: Schema.Finite,
        output: Schema.Finite,
        reasoning: Schema.Finite,
        cache: Schema.Struct({ read: Schema.Finite, write: Schema.Finite }),
    }),
    cost: Schema.Finite,
    subtree: Schema.optionalKey(Schema.Struct({ sessions: Schema.Finite, cost: Schema.Finite })),
});
export const StateChange = Schema.Struct({ ...Status.fields, previous: Schema.optionalKey(State) });
export const Tree = Schema.Struct({
    rootSessionID: Schema.String,
    state: Schema.Literals(["needs_input", "working", "idle"]),
    active: Schema.Finite,
    needsInput: Schema.Array(Schema.Struct({ sessionID: Schema.String, kind: AskKind, requestID: Schema.String })),
    alerts: Schema.optionalKey(Schema.Finite),
    held: Schema.optionalKey(Schema.Boolean),
    cost: Schema.optionalKey(Schema.Finite),
});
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
});
export const Snapshot = Schema.Struct({
    tree: Tree,
    sessions: Schema.Array(Status),
    held: Schema.optionalKey(Schema.Boolean),
    problems: Schema.optionalKey(Schema.Array(Problem)),
});
const SessionRef = Schema.Struct({ sessionID: Schema.String });
const cursor = Schema.optional(Schema.String);
const limit = Schema.optional(Schema.Int.check(Schema.isGreaterThanOrEqualTo(1)));
const by = Schema.optional(Schema.Literals(["user", "plugin"]));
const model = Schema.optional(Schema.String);
const Strings = Schema.Array(Schema.String);
const keep = Schema.optional(Strings);
export const Found = Schema.Struct({
    sessionID: Schema.String,
    parentID: Schema.optionalKey(Schema.String),
    title: Schema.optionalKey(Schema.String),
    directory: Schema.String,
});
export const Trees = Schema.Struct({
    trees: Schema.Array(Schema.Struct({
        ...Found.fields,
        tree: Tree,
        sessions: Schema.optionalKey(Schema.Array(Status)),
    })),
    problems: Schema.optionalKey(Schema.Array(Problem)),
    cursor,
});
export const Block = Schema.Struct({
    messageID: Schema.String,
    time: Schema.optionalKey(Schema.String),
    label: Schema.String,
    text: Schema.optionalKey(Schema.String),
});
export const Messages = Schema.Struct({
    blocks: Schema.Array(Block),
    gaps: Schema.optionalKey(Schema.Finite),
    cursor,
});
export const Span = Schema.Struct({
    kind: Schema.Literals(["person", "parent", "subagents", "slot", "silence", "retry", "loop"]),
    startedAt: Schema.String,
    durationMs: Schema.Finite,
    open: Schema.optionalKey(Schema.Boolean),
    times: Schema.optionalKey(Schema.Finite),
});
const target = Schema.optionalKey(Schema.String);
export const TimelineEntry = Schema.Struct({
    id: Schema.String,
    kind: Schema.Literals(["tool_call", "subagent_run"]),
    name: Schema.String,
    status: Schema.Literals(["queued", "running", "succeeded", "failed", "cancelled", "timed_out"]),
    sessionID: Schema.optionalKey(Schema.String),
    startedAt: Schema.String,
    endedAt: Schema.optionalKey(Schema.String),
    durationMs: Schema.optionalKey(Schema.Finite),
    lastActivityAt: Schema.optionalKey(Schema.String),
    parentID: Schema.optionalKey(Schema.String),
    errorSummary: Schema.optionalKey(Schema.String),
    target,
    spans: Schema.optionalKey(Schema.Array(Span)),
    workMs: Schema.optionalKey(Schema.Finite),
    slowest: Schema.optionalKey(Schema.Struct({ name: Schema.String, target, workMs: Schema.Finite })),
    cutOff: Schema.optionalKey(Schema.Boolean),
});
export const Timeline = Schema.Struct({
    entries: Schema.Array(TimelineEntry),
    damaged: Schema.Boolean,
    cursor,
});
export const Part = Schema.Struct({
    kind: Schema.Literals(["text", "reasoning", "file", "fragment", "input"]),
    tool: Schema.optionalKey(Schema.String),
    path: Schema.optionalKey(Schema.String),
    content: Schema.String,
    stale: Schema.optionalKey(Schema.Boolean),
});
export const Recovered = Schema.Struct({ parts: Schema.Array(Part) });
export const Delivery = Schema.Literals(["steer", "queue", "interrupt"]);
export const Sent = Schema.Struct({
    sessionID: Schema.String,
    inboxID: Schema.String,
    delivery: Schema.optionalKey(Delivery),
    joined: Schema.optionalKey(State),
    notes: Strings,
});
export const Forked = Schema.Struct({
    sessionID: Schema.String,
    damaged: Schema.Boolean,
    source: Schema.Struct({ sessionID: Schema.String, state: Schema.Literals(["running", "stopped", "elsewhere"]) }),
});
const Work = Schema.Struct({ sessions: Strings, shells: Strings, queued: Strings });
export const Stopped = Schema.Struct({
    stopped: Work,
    left: Work,
    removed: Strings,
    notes: Strings,
});
export const Answer = Schema.Struct({
    ...SessionRef.fields,
    decision: Schema.Literals(["allow", "reject"]),
    message: Schema.optional(Schema.String),
    requestID: Schema.optional(Schema.String),
    by,
});
export const Changes = Schema.Struct({
    files: Schema.Array(ChangedFile),
    diff: Schema.optionalKey(Schema.String),
    partial: Schema.optionalKey(Schema.Boolean),
});
export const Moved = Schema.Struct({
    files: Strings,
    notes: Strings,
});
const Targets = Schema.Struct({ sessionIDs: Strings, by });
const Refusal = Schema.toStandardSchemaV1(Schema.Struct({}));
const errors = {
    not_found: Refusal,
    invalid: Refusal,
    denied: Refusal,
    elsewhere: Refusal,
    damaged: Refusal,
};
const method = (input, output) => ({ input: Schema.toStandardSchemaV1(input), output: Schema.toStandardSchemaV1(output), errors });
export const Rpc = {
    id: "subagent",
    methods: {
        snapshot: {
            input: Schema.toStandardSchemaV1(SessionRef),
            output: Schema.toStandardSchemaV1(Snapshot),
            errors: { not_found: Schema.toStandardSchemaV1(SessionRef) },
        },
        trees: method(Schema.Struct({
            all: Schema.optional(Schema.Boolean),
            unresolved: Schema.optional(Schema.Boolean),
            since: Schema.optional(Schema.String),
            everywhere: Schema.optional(Schema.Boolean),
            cursor,
        }), Trees),
        find: method(Schema.Struct({ id: Schema.String }), Schema.Struct({ sessions: Schema.Array(Found) })),
        messages: method(Schema.Struct({
            ...SessionRef.fields,
            query: Schema.optional(Schema.String),
            full: Schema.optional(Schema.Boolean),
            limit,
            cursor,
        }), Messages),
        timeline: method(Schema.Struct({ ...SessionRef.fields, limit, cursor }), Timeline),
        recover: method(SessionRef, Recovered),
        send: method(Schema.Struct({ ...SessionRef.fields, prompt: Schema.String, delivery: Schema.optional(Delivery), model, by }), Sent),
        fork: method(Schema.Struct({
            ...SessionRef.fields,
            prompt: Schema.String,
            before: Schema.optional(Schema.String),
            replace: Schema.optional(Schema.Boolean),
            model,
            by,
        }), Forked),
        retry: method(Schema.Struct({ ...SessionRef.fields, model, by }), Sent),
        answer: method(Answer, Schema.Struct({ kind: AskKind, summary: Schema.String })),
        dismiss: method(Schema.Struct({ sessionIDs: Strings }), Schema.Struct({})),
        unattended: method(SessionRef, Schema.Struct({})),
        changes: method(Schema.Struct({ ...SessionRef.fields, stat: Schema.optional(Schema.Boolean) }), Changes),
        undo: method(Schema.Struct({ ...SessionRef.fields, agreed: Schema.optional(Strings), keep, by }), Moved),
        apply: method(Schema.Struct({ ...SessionRef.fields, keep, by }), Moved),
        cancel: method(Targets, Stopped),
        remove: method(Schema.Struct({ ...Targets.fields, worktrees: Schema.optional(Strings) }), Stopped),
    },
    events: {
        alert: { schema: Schema.toStandardSchemaV1(Status) },
        linked: { schema: Schema.toStandardSchemaV1(Link) },
        state: { schema: Schema.toStandardSchemaV1(StateChange) },
        tree: { schema: Schema.toStandardSchemaV1(Tree) },
    },
};
