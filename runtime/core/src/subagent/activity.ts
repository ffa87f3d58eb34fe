export * as SubagentActivity from "./activity.js"

import { Context, Effect, Exit, FiberMap, FiberSet, Layer, type Scope } from "effect"
import { Bus } from "#host/bus"
import { SessionExecution } from "#host/session-execution"
import { SessionLineage } from "../session/lineage.js"
import { SessionObserver } from "../session/observer.js"
import { JobWatch } from "./job-watch.js"
import { SubagentLive } from "./live.js"
import { ToolInputTap } from "./adapter/tool-input.js"

/** Moments in the life of a descendant. `settled`: it is idle, and its parent has its result. */
export type Moment = "started" | "requested" | "stalled" | "ended" | "settled"
type Handler = (entry: SubagentLive.Entry) => Effect.Effect<unknown, unknown>

export interface Interface {
  readonly get: (sessionID: string) => SubagentLive.Entry | undefined
  /** Handlers run in order, before the event that caused the moment reaches any subscriber. */
  readonly on: (moment: Moment, handler: Handler) => void
  /** The watcher is called with each entry that may have changed. */
  readonly watch: (watcher: (entry: SubagentLive.Entry) => void) => () => void
  /** Waits until the condition holds. It is checked at once, and after each change. */
  readonly until: (condition: () => boolean) => Effect.Effect<void>
  /** Tells the watchers that the caller changed an entry. */
  readonly changed: (entry: SubagentLive.Entry) => Effect.Effect<void>
  /** A model request of this session is about to go out. */
  readonly request: (sessionID: string, stallTimeout: number | false) => Effect.Effect<void>
  /** Counts a result as owed until the delivery, which runs in the background, is over. */
  readonly owe: (entry: SubagentLive.Entry, delivery: Effect.Effect<unknown, unknown>) => void
  /** Marks a session as being stopped on purpose, until the scope closes. */
  readonly stopping: (sessionID: string) => Effect.Effect<SubagentLive.Entry | undefined, never, Scope.Scope>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentActivity") {}

/** Folds the bus and the background jobs into what is live. Everything that reports a state reads it from here. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const bus = yield* Bus.Service
    const lineage = yield* SessionLineage.Service
    const execution = yield* SessionExecution.Service
    const jobs = yield* JobWatch.Service
    const fork = yield* FiberSet.makeRuntime()
    const watchdog = yield* FiberMap.makeRuntime<never, string>()
    const entries = new Map<string, SubagentLive.Entry>()
    const unsettled = new WeakSet<SubagentLive.Entry>()
    const watchers = new Set<(entry: SubagentLive.Entry) => void>()
    const handlers: Record<Moment, Handler[]> = { started: [], requested: [], stalled: [], ended: [], settled: [] }

    const signal = (moment: Moment, entry: SubagentLive.Entry) =>
      Effect.forEach(entry.parent ? handlers[moment] : [], (handler) => SessionObserver.guard(() => handler(entry)), {
        discard: true,
      })

    // Reads the whole ancestry first, so that `use` gets an entry that nothing has dropped in between.
    const open = Effect.fnUntraced(function* <A>(sessionID: string, use: (entry: SubagentLive.Entry) => A) {
      const known = entries.get(sessionID)
      if (known) return use(known)
      const chain = [yield* lineage.get(sessionID)]
      while (chain[0]?.parentID) chain.unshift(yield* lineage.get(chain[0].parentID))
      const alive = chain.filter((node) => node !== undefined).filter((node) => !node.deleted)
      if (alive.length < chain.length) return undefined
      const entry = alive.reduce<SubagentLive.Entry | undefined>((parent, node) => {
        const next = entries.get(node.sessionID) ?? SubagentLive.make(node.sessionID, parent)
        entries.set(next.id, next)
        parent?.children.add(next)
        return next
      }, undefined)
      return entry && use(entry)
    })

    const drop = (entry: SubagentLive.Entry) => {
      if (entries.get(entry.id) === entry) entries.delete(entry.id)
      entry.parent?.children.delete(entry)
    }

    const prune = (entry: SubagentLive.Entry | undefined): void => {
      if (!entry || SubagentLive.needed(entry)) return
      drop(entry)
      prune(entry.parent)
    }

    const changed: Interface["changed"] = (entry) =>
      SessionObserver.guard(() => {
        const settled = !SubagentLive.working(entry) && entry.stopping === 0
        if (settled) entry.moved = false
        prune(entry)
        for (const watcher of watchers) watcher(entry)
        return settled && unsettled.delete(entry) ? signal("settled", entry) : Effect.void
      })

    // `awaitIdle` spans the gap between a wake-up and its first event, and between two runs.
    const follow = (entry: SubagentLive.Entry) => {
      entry.executing++
      fork(
        Effect.andThen(execution.awaitIdle(entry.id), () => {
          entry.executing--
          return changed(entry)
        }),
      )
    }

    // One timer for each running descendant. It does not move with each token: it wakes, and sleeps the rest.
    const watchSilence = Effect.fnUntraced(function* (entry: SubagentLive.Entry, timeout: number) {
      while (entry.run) {
        const silent = SubagentLive.canStall(entry) && !entry.run.stalled
        const left = silent ? (entry.lastActivity ?? 0) + timeout - Date.now() : timeout
        if (left > 0) {
          yield* Effect.sleep(left)
          continue
        }
        entry.run.stalled = true
        yield* Effect.uninterruptible(Effect.andThen(signal("stalled", entry), changed(entry)))
      }
    })

    // Listeners run in the fiber that asks. If that is interrupted, its ask is dropped without an event.
    const followAsk = (entry: SubagentLive.Entry, requestID: string) =>
      Effect.withFiber((asker) => {
        asker.addObserver((exit) => {
          if (Exit.hasInterrupts(exit) && entry.asks.delete(requestID)) fork(changed(entry))
        })
        return changed(entry)
      })

    const apply = (entry: SubagentLive.Entry, event: Bus.Event) => {
      if (!SubagentLive.fold(entry, event)) return Effect.void
      if (event.type === "permission.asked") return followAsk(entry, event.data.id)
      if (!event.type.startsWith("session.execution.")) return changed(entry)
      unsettled.add(entry)
      if (event.type === "session.execution.started") follow(entry)
      else if (entry.parent) watchdog(entry.id, Effect.void)
      return Effect.andThen(signal(entry.run ? "started" : "ended", entry), changed(entry))
    }

    yield* SessionObserver.listen(bus, (event) => {
      const sessionID = SessionLineage.subject(event.data, 1)
      if (sessionID === undefined) return Effect.void
      const entry = entries.get(sessionID)
      if (entry && event.type === "session.deleted") {
        SubagentLive.remove(entry)
        entries.delete(sessionID)
        prune(entry.parent)
        return changed(entry)
      }
      if (entry) return apply(entry, event)
      if (!SubagentLive.opens(event)) return Effect.void
      return Effect.flatMap(
        open(sessionID, (opened) => apply(opened, event)),
        (applied) => applied ?? Effect.void,
      )
    })

    ToolInputTap.listen(bus, (delta) => {
      const entry = entries.get(delta.sessionID)
      if (entry && SubagentLive.progress(entry, Date.now())) fork(changed(entry))
    })

    const owners = new WeakMap<JobWatch.Pending, SubagentLive.Entry>()
    jobs.listen(
      Effect.fnUntraced(function* (job, change) {
        if (change === "backgrounded") {
          const entry = yield* open(job.sessionID, (opened) => {
            owners.set(job, opened)
            if (job.type !== "subagent") opened.jobs.add(job.id)
            else opened.owed++
            if (job.type === "subagent") follow(opened)
            return opened
          })
          return yield* entry ? changed(entry) : Effect.void
        }
        const entry = owners.get(job)
        if (!entry) return
        if (job.type === "subagent") return yield* reported(entry)
        follow(entry)
        entry.jobs.delete(job.id)
        yield* changed(entry)
      }),
    )

    // A report may have woken the parent. Following it first keeps the tree from looking idle in between.
    const reported = (entry: SubagentLive.Entry) =>
      Effect.suspend(() => {
        const parent = entry.parent && entries.get(entry.parent.id)
        if (parent) follow(parent)
        entry.owed--
        return changed(entry)
      })

    const watch: Interface["watch"] = (watcher) => {
      watchers.add(watcher)
      return () => void watchers.delete(watcher)
    }

    return Service.of({
      get: (sessionID) => entries.get(sessionID),
      on: (moment, handler) => void handlers[moment].push(handler),
      watch,
      changed,
      until: (condition) =>
        Effect.callback<void>((resume) => {
          if (condition()) return resume(Effect.void)
          const unwatch = watch(() => {
            if (!condition()) return
            unwatch()
            resume(Effect.yieldNow)
          })
          return Effect.sync(unwatch)
        }),
      request: (sessionID, timeout) =>
        Effect.suspend(() => {
          const entry = entries.get(sessionID)
          if (!entry?.run) return Effect.void
          entry.run.awaitingModel = true
          SubagentLive.progress(entry, Date.now())
          if (entry.parent) watchdog(entry.id, timeout === false ? Effect.void : watchSilence(entry, timeout))
          return Effect.andThen(signal("requested", entry), changed(entry))
        }),
      owe: (entry, delivery) => {
        entry.owed++
        fork(
          Effect.andThen(
            SessionObserver.guard(() => delivery),
            reported(entry),
          ),
        )
      },
      stopping: (sessionID) =>
        Effect.acquireRelease(
          open(sessionID, (entry) => {
            entry.stopping++
            return entry
          }),
          (entry) => {
            if (!entry) return Effect.void
            entry.stopping--
            return changed(entry)
          },
        ),
    })
  }),
)
