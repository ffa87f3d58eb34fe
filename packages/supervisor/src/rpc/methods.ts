export * as SubagentRpc from "./methods.js"

import type { RpcCallContext } from "@opencode/plugin/effect/rpc"
import { Effect, Fiber, Schema } from "effect"
import { Subagent } from "#api/subagent"
import { SubagentControl } from "../control/control.js"
import { SubagentAccess } from "../control/access.js"
import { refuse, SubagentActor } from "../control/actor.js"
import type { SubagentCancel } from "../control/cancel.js"
import type { SubagentWork } from "../control/work.js"
import { Host } from "../host/host.js"
import { RunRegistry } from "../run/registry.js"
import { RunTree } from "../run/tree.js"
import { SubagentSnapshot } from "./snapshot.js"

type Call = RpcCallContext<typeof Subagent.Rpc.methods.send>

const actor = (input: { readonly by?: "user" | "plugin" } = {}): SubagentActor.Actor => ({ by: input.by ?? "plugin" })

const stale = () => refuse("invalid", "This cursor has expired, or is of another reading. Start again without it.")

/** A cursor holds its position, so the server keeps nothing, and it outlasts a restart. */
function cursors<Position>(position: Schema.Codec<Position, unknown>) {
  const Cursor = Schema.StringFromBase64Url.pipe(Schema.decodeTo(Schema.fromJsonString(position)))
  return {
    read: (cursor: string | undefined) =>
      cursor === undefined ? Effect.undefined : Effect.mapError(Schema.decodeEffect(Cursor)(cursor), stale),
    write: (next: Position | undefined) => next && Schema.encodeSync(Cursor)(next),
  }
}

const MessageID = Schema.String.pipe(Schema.brand("Session.Message.ID"))

const pair = <Fields extends Schema.Struct.Fields>(fields: Fields) => Schema.optional(Schema.Struct(fields))
const inTrees = cursors(Schema.Struct({ id: Schema.String, time: Schema.Finite }))
const inMessages = cursors(
  Schema.Struct({ messageID: MessageID, within: pair({ place: Schema.Finite, offset: Schema.Finite }) }),
)
const inTimeline = cursors(
  Schema.Struct({
    call: pair({ messageID: MessageID, index: Schema.Finite }),
    run: pair({ startedAt: Schema.Finite, id: Schema.String }),
  }),
)

const unread = (sessionID: string) => (error: { readonly _tag: string; readonly message: string }) => {
  if (error._tag === "SubagentSearch.QueryTooLongError") return refuse("invalid", error.message)
  return error._tag === "SubagentReader.StalePositionError" ? stale() : SubagentAccess.unreadable(sessionID)(error)
}

const prompted = (prompt: string) =>
  prompt.trim() === "" ? refuse("invalid", "The prompt is empty. Say what the subagent is to do.") : Effect.void

const timeOf = (iso: string) =>
  /^\d{4}-\d\d-\d\d/.test(iso) && Date.parse(iso) >= 0
    ? Effect.succeed(Date.parse(iso))
    : refuse("invalid", '"since" must be an ISO time, such as 2026-01-31T18:00:00Z.')

type Sent = Effect.Success<ReturnType<SubagentControl.Interface["send"]>>

function sent({ item, delivery, joined, notes, answers }: Sent): Subagent.Sent {
  const told = { sessionID: item.sessionID, inboxID: item.id, delivery, joined, notes }
  // An answer does not wait behind the form that its question has raised.
  return answers ? { ...told, joined: "waiting", notes: ["This answers its question.", ...notes] } : told
}

const work = (all: readonly SubagentWork.Work[]) => ({
  sessions: all.flatMap((each) => [...each.running, ...each.claimed].map((row) => row.id)),
  shells: all.flatMap((each) => each.shells.map((shell) => shell.command)),
  queued: all.flatMap((each) => each.queued.map((item) => item.id)),
})

const stopped = (all: readonly SubagentCancel.Stopped[], removed: boolean): Subagent.Stopped => ({
  stopped: work(all.map((each) => each.ended)),
  left: work(all.map((each) => each.left)),
  removed: removed ? all.flatMap((each) => each.ended.sessions.map((row) => row.id)) : [],
  notes: [...new Set(all.flatMap((each) => each.notes))],
})

/** Serves the whole `subagent` RPC. The latest registration counts, so this replaces that of `snapshot` alone. */
export const register = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const control = yield* SubagentControl.Service
  const registry = yield* RunRegistry.Service
  const problemsOf = yield* SubagentSnapshot.problems
  const scope = yield* Effect.scope

  const handler =
    <Input, Output>(body: (input: Input) => Generator<Effect.Effect<unknown, SubagentActor.RefusedError>, Output>) =>
    (input: Input, call: Call) =>
      Effect.gen(() => body(input)).pipe(
        // The server refuses an output with a field that is undefined.
        Effect.map((output): Output => JSON.parse(JSON.stringify(output))),
        Effect.mapError((error) => call.error(error.reason, error.forPerson, {})),
      )

  /** A client that hangs up must not leave a change half made. */
  const whole = <A, E>(change: Effect.Effect<A, E>) => Effect.flatMap(Effect.forkIn(change, scope), Fiber.join)

  yield* ctx.rpc
    .register(Subagent.Rpc, {
      snapshot: yield* SubagentSnapshot.handler,
      trees: handler(function* ({ all, unresolved, since, everywhere, cursor }) {
        const filter = { all, unresolved, since: since === undefined ? undefined : yield* timeOf(since) }
        const project = everywhere ? undefined : ctx.location.project.id
        const { trees, next } = yield* control.trees(project, filter, yield* inTrees.read(cursor))
        const problems = yield* problemsOf([])
        return { trees, problems, cursor: inTrees.write(next) }
      }),
      find: handler(function* ({ id }) {
        return { sessions: yield* control.find(id) }
      }),
      messages: handler(function* ({ sessionID, cursor, ...options }) {
        const { messages } = yield* control.read(actor(), sessionID)
        const from = yield* inMessages.read(cursor)
        const { next, ...page } = yield* Effect.mapError(messages({ ...options, from }), unread(sessionID))
        return { ...page, cursor: inMessages.write(next) }
      }),
      timeline: handler(function* ({ sessionID, cursor, limit }) {
        const { page } = yield* control.timeline(actor(), sessionID)
        const from = yield* inTimeline.read(cursor)
        const { entries, damaged, next } = yield* Effect.mapError(page({ limit, from }), unread(sessionID))
        return { entries, damaged, cursor: inTimeline.write(next) }
      }),
      recover: handler(function* ({ sessionID }) {
        const { recover } = yield* control.read(actor(), sessionID)
        return { parts: yield* Effect.mapError(recover, unread(sessionID)) }
      }),
      send: handler(function* (input) {
        yield* prompted(input.prompt)
        return sent(yield* whole(control.send(actor(input), input)))
      }),
      fork: handler(function* (input) {
        yield* prompted(input.prompt)
        const { sessionID, damaged, source } = yield* whole(control.fork(actor(input), input))
        return { sessionID, damaged, source }
      }),
      retry: handler(function* (input) {
        return sent(yield* whole(control.retry(actor(input), input)))
      }),
      answer: handler(function* (input) {
        return yield* whole(control.answer(actor(input), input))
      }),
      dismiss: handler(function* ({ sessionIDs }) {
        yield* whole(control.dismiss(actor(), sessionIDs))
        return {}
      }),
      unattended: ({ sessionID }) =>
        Effect.sync(() => {
          registry.feed(RunTree.rootOf(registry, sessionID), { type: "changed", session: { unattended: true } })
          return {}
        }),
      changes: handler(function* ({ sessionID, stat }) {
        return yield* control.changes(actor(), sessionID, stat ? undefined : { binary: true })
      }),
      undo: handler(function* (input) {
        return yield* whole(control.undo(actor(input), input))
      }),
      apply: handler(function* (input) {
        return yield* whole(control.apply(actor(input), input))
      }),
      cancel: handler(function* (input) {
        return stopped(yield* whole(control.cancel(actor(input), input.sessionIDs)), false)
      }),
      remove: handler(function* (input) {
        return stopped(yield* whole(control.remove(actor(input), input.sessionIDs, input.worktrees)), true)
      }),
    })
    .pipe(Effect.orDie)
})
