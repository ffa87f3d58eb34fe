import { Cause, Effect, Exit, Layer, Stream } from "effect"
import type * as Powers from "#api/powers"
import { PluginHooks } from "#host/plugin-hooks"
import { SessionExecution } from "#host/session-execution"
import { SessionModelRequest } from "#host/session-model-request"
import { SessionRunner } from "#host/session-runner"
import { SessionStore } from "#host/session-store"
import { around, type Amendment } from "./graph"
import { ServerHooks } from "./server-hooks"
import { Turns } from "./turns"

type Drain = SessionRunner.Interface["drain"]
type Turn = Parameters<Drain>[0]

const trigger = Effect.map(
  PluginHooks.Service,
  (hooks) =>
    <Name extends keyof Powers.TurnHooks>(name: Name, event: Powers.TurnHooks[Name]) =>
      hooks.trigger("session", name, event),
)

function resumed(turn: Turn, at: Powers.Resumption): Turn {
  if (at === "start") return { ...turn, force: true }
  if (at === "end") return { ...turn, force: false, continuation: undefined, stepped: true }
  return { ...turn, force: true, continuation: { step: at } }
}

/** Wraps the runner of a location. All that happens in here is part of one run to opencode and its clients. */
const runner = Layer.effect(
  SessionRunner.Service,
  Effect.gen(function* () {
    const theirs = yield* SessionRunner.Service
    const store = yield* SessionStore.Service
    const turns = yield* Turns.Service
    const ask = yield* trigger

    const turn: Drain = Effect.fnUntraced(function* (input) {
      const { sessionID } = input
      const outcome = yield* Effect.raceFirst(Effect.exit(theirs.drain(input)), turns.restarted(sessionID))
      if (!Exit.isExit(outcome)) return yield* turn(resumed(input, yield* outcome.next))
      if (Exit.isSuccess(outcome) || Cause.hasInterrupts(outcome.cause)) return yield* outcome
      const { resume } = yield* ask("experimental.failure", { sessionID, cause: outcome.cause })
      return yield* resume === undefined ? outcome : turn(resumed(input, resume))
    })

    const held = Effect.fnUntraced(function* ({ sessionID }: Turn) {
      const { hold } = yield* ask("experimental.hold", { sessionID })
      if (!hold || turns.pending.has(sessionID)) return undefined
      if (hold.unclaimed) yield* Effect.ignoreCause(store.release(sessionID), { log: true })
      const wakeUp = yield* Effect.raceFirst(turns.sleep(sessionID, hold.idle), hold.until)
      if (hold.unclaimed) yield* Effect.ignoreCause(store.claim(sessionID), { log: true })
      return wakeUp
    })

    // After a wake-up this only returns: opencode then calls it again, in the same run.
    const drain: Drain = Effect.fnUntraced(function* (input) {
      // A turn that takes only steering input does not answer a wake-up, which may be for a queued prompt.
      if (input.promotable !== "steer") turns.pending.delete(input.sessionID)
      const result = yield* turn(input)
      if (result._tag !== "Complete" || (yield* held(input)) !== "resume") return result
      return yield* drain({ sessionID: input.sessionID, force: true, promotable: "input" })
    })

    return { ...theirs, drain }
  }),
)

const requests = Layer.effect(
  SessionModelRequest.Service,
  Effect.gen(function* () {
    const theirs = yield* SessionModelRequest.Service
    const { send } = yield* ServerHooks.Service
    const ask = yield* trigger

    const hooked = <Event>(
      prepare: (input: SessionModelRequest.Input) => Effect.Effect<SessionModelRequest.Prepared<Event>>,
      tapped: boolean,
    ): typeof prepare =>
      Effect.fnUntraced(function* (input) {
        const prepared = yield* prepare(input)
        const { session } = input
        yield* ask("experimental.request", { session, model: input.model.ref, request: prepared.request })
        if (!session.parentID || !tapped) return prepared
        const inner = prepared.options.http
        const arrived = { sessionID: session.id, sent: false }
        const http: typeof inner = Effect.fnUntraced(function* (request, handler) {
          send("bytes", { ...arrived, sent: true })
          const response = yield* inner ? inner(request, handler) : handler(request)
          const stream = () => Stream.map(response.stream, (bytes) => (send("bytes", arrived), bytes))
          return Object.create(response, { stream: { get: stream } })
        })
        return { ...prepared, options: { ...prepared.options, http } }
      })

    return {
      ...theirs,
      primary: hooked(theirs.primary, true),
      compaction: hooked(theirs.compaction, true),
      generate: hooked(theirs.generate, false),
    }
  }),
)

export const amendments: readonly Amendment[] = [
  { node: SessionExecution.node, deps: [Turns.node], layer: around(Turns.executions) },
  { node: SessionRunner.node, deps: [PluginHooks.node, SessionStore.node, Turns.node], layer: around(runner) },
  { node: SessionModelRequest.node, deps: [PluginHooks.node, ServerHooks.node], layer: around(requests) },
]
