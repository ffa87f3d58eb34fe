export * as SubagentExecutions from "./executions.js"

import { Context, Effect, Exit, FiberSet, Layer } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Bus } from "#host/bus"
import type { Session } from "#host/session"
import { SessionEvent } from "#host/session-event"
import { SessionExecution } from "#host/session-execution"
import { SessionStore } from "#host/session-store"
import { SessionLineage } from "../../session/lineage.js"
import { SessionObserver } from "../../session/observer.js"
import { RunEnding } from "../run/ending.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentEvents } from "./events.js"
import { ToolInputTap } from "./tool-input.js"

export interface Interface {
  /** Call this after something that may have woken a session. Its first event comes later, and it must not look idle. */
  readonly follow: (sessionID: Session.ID) => Effect.Effect<void>
  /** Starts a run unless one is open. The registry was told `launched`, and is told `idle` when the session rests. */
  readonly run: (info: RunState.Info) => void
  /** Publishes the end of a run that opencode left claimed, unless another has begun. */
  readonly close: (sessionID: Session.ID, result: Pick<RunState.Result, "ending" | "error">) => Effect.Effect<void>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentExecutions") {}

/** Feeds the registry from opencode's bus and its executions. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const observer = yield* SessionObserver.Service
    const execution = yield* SessionExecution.Service
    const store = yield* SessionStore.Service
    const registry = yield* RunRegistry.Service
    const ledger = yield* SubagentLedger.Service
    const fork = yield* FiberSet.makeRuntime()

    // `awaitIdle` spans the gap between a wake-up and its first event, and between two runs.
    const idle = (sessionID: Session.ID, error?: RunEnding.Failure) =>
      Effect.map(execution.awaitIdle(sessionID), () => registry.feed(sessionID, { type: "idle", error }))

    // Listeners run in the fiber that asks. If that is interrupted, its ask is dropped without an event.
    const followAsk = (sessionID: string, requestID: string) =>
      Effect.withFiber((asker) => {
        asker.addObserver((exit) => {
          if (Exit.hasInterrupts(exit) && registry.get(sessionID)?.asks.some((ask) => ask.requestID === requestID))
            registry.feed(sessionID, { type: "answered", requestID, rejected: false })
        })
        return Effect.void
      })

    // Input that joins a run leaves a wake-up behind. After a failure or a rejected ask, that would start a run with
    // nothing to do, and its success would be stored as the outcome. It can be dropped only while the end is published.
    const dropWakeUp = Effect.fnUntraced(function* ({ id, parentID, last }: RunState.Info) {
      if (!parentID || (last?.ending.reason !== "failed" && last?.ending !== RunEnding.REJECTED)) return
      const hasInput = Effect.map(ledger.get(id), (row) => row !== undefined && row.pending > 0)
      if (yield* hasInput) return
      yield* execution.interrupt(id)
      if (yield* hasInput) yield* execution.wake(id)
    })

    yield* observer.all((event) => {
      const input = SubagentEvents.input(event)
      const sessionID = input && SessionLineage.subject(event.data, 1)
      if (!input || sessionID === undefined) return
      if (input.type !== "started" && input.type !== "ended" && input.type !== "asked") {
        return void registry.feed(sessionID, input)
      }
      return Effect.flatMap(registry.open(sessionID, input), (info) => {
        if (!info) return Effect.void
        if (input.type === "ended") return dropWakeUp(info)
        if (input.type === "started") return Effect.sync(() => void fork(idle(info.id)))
        return input.ask.kind === "permission" ? followAsk(sessionID, input.ask.requestID) : Effect.void
      })
    })

    // This runs before opencode interrupts its executions, whose claims then look just like those of a crash.
    const markShutdown = Effect.fnUntraced(function* () {
      for (const { id } of yield* ledger.owned) {
        const info = registry.get(id)
        if (info?.parentID && info.run) yield* ledger.note(id, { runs: { [info.run.id]: { shutdown: true } } })
      }
    })
    yield* Effect.addFinalizer(() => SessionObserver.guard(markShutdown))

    ToolInputTap.listen(bus, (delta) => void registry.feed(delta.sessionID, SubagentEvents.output(delta.text)))

    const follow: Interface["follow"] = Effect.fnUntraced(function* (sessionID) {
      if ((yield* execution.isActive(sessionID)) && (yield* registry.open(sessionID, { type: "woken" })))
        fork(idle(sessionID))
    })

    // A report may have woken its recipient. Following that first keeps the tree from looking idle in between.
    registry.on("reported", ({ job }, info) =>
      Effect.map(follow(job ? info.id : (info.parentID ?? info.id)), () =>
        registry.feed(info.id, job ? { type: "job-gone", id: job } : { type: "delivered" }),
      ),
    )

    const close: Interface["close"] = Effect.fnUntraced(function* (sessionID, { ending, error }) {
      if (yield* execution.isActive(sessionID)) return
      const { Succeeded, Failed, Interrupted } = SessionEvent.Execution
      const options = { commit: () => store.release(sessionID) }
      if (error) return void (yield* bus.publish(Failed, { sessionID, error }, options))
      if (ending.reason === "completed") return void (yield* bus.publish(Succeeded, { sessionID }, options))
      yield* bus.publish(Interrupted, { sessionID, reason: "user" }, options)
    })

    const run: Interface["run"] = ({ id, run }) =>
      void fork(
        Effect.matchCauseEffect(run ? Effect.void : execution.resume(id), {
          onSuccess: () => idle(id),
          onFailure: (cause) => idle(id, SubagentEvents.failure(cause)),
        }),
      )

    return Service.of({ follow, run, close })
  }),
)

export const node = makeGlobalNode({
  service: Service,
  layer,
  deps: [
    Bus.node,
    SessionObserver.node,
    SessionExecution.node,
    SessionStore.node,
    RunRegistry.node,
    SubagentLedger.node,
  ],
})
