// Generated from ../src/subagent.ts by `npx vitest run runtime/api --update`.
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
});
export const Problem = Schema.Struct({
    key: Schema.String,
    message: Schema.String,
    refuses: Schema.Boolean,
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
    queued: Schema.optionalKey(Schema.Finite),
    step: Schema.optionalKey(Schema.Struct({ runningMs: Schema.Finite, chars: Schema.Finite, writing: Schema.optionalKey(Schema.String) })),
    alerts: Schema.optionalKey(Schema.Array(Alert)),
    tool: Schema.optionalKey(Schema.Struct({ name: Schema.String, runningMs: Schema.Finite })),
    retry: Schema.optionalKey(Schema.Struct({ attempt: Schema.Finite, error: Schema.String, inMs: Schema.Finite })),
    needsInput: Schema.optionalKey(Schema.Struct({ kind: AskKind, requestID: Schema.String, summary: Schema.String })),
    error: Schema.optionalKey(Schema.String),
    failedTools: Schema.optionalKey(Schema.Array(Schema.String)),
    forkedFrom: Schema.optionalKey(Schema.String),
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
    problems: Schema.optionalKey(Schema.Array(Problem)),
});
const SessionRef = Schema.Struct({ sessionID: Schema.String });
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
};
