export * as RunRegistry from "./registry.js"

import { Context, Effect, Latch, Layer, Queue } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { SessionLineage } from "../../session/lineage.js"
import { SessionObserver } from "../../session/observer.js"
import { RunAlerts } from "./alerts.js"
import { RunClock } from "./clock.js"
import { RunMachine } from "./machine.js"
import { RunQueue } from "./queue.js"
import { RunState } from "./state.js"
import type { RunTree } from "./tree.js"

export interface Change {
  readonly before: RunState.Info
  readonly info: RunState.Info
  /** `forgotten`: the session is no longer live, and the store has all that is known of it. */
  readonly input: RunMachine.Input | { readonly type: "forgotten" }
}

type Handler<Type> = (
  output: Extract<RunMachine.Output, { type: Type }>,
  info: RunState.Info,
) => Effect.Effect<unknown, unknown>

export interface Interface extends RunTree.Interface {
  readonly now: () => RunState.Now
  /** Steps the machine of a live session, and gives its new state. For any other session it does nothing. */
  readonly feed: (sessionID: string, input: RunMachine.Input) => RunState.Info | undefined
  /** The same, but makes the session live first. Gives undefined for one that is deleted. */
  readonly open: (sessionID: string, input: RunMachine.Input) => Effect.Effect<RunState.Info | undefined>
  /**
   * Handlers run in the background. Those for one session run one at a time, in the order of their outputs. `needed` is
   * asked at once, and spares those who wait for the handlers one that has nothing to do.
   */
  readonly on: <Type extends RunMachine.Output["type"]>(
    type: Type,
    handler: Handler<Type>,
    needed?: (...args: Parameters<Handler<Type>>) => boolean,
  ) => void
  /** Waits until the handlers have dealt with all that this session has put out so far. */
  readonly handled: (sessionID: string) => Effect.Effect<void>
  /** Whether they have any of that left to do. */
  readonly handling: (sessionID: string) => boolean
  /** The watcher is called at once with each change, and must not block or feed. */
  readonly watch: (watcher: (change: Change) => void) => () => void
  /** Waits until the condition holds. It is checked at once, and with each change. */
  readonly until: (condition: (change?: Change) => boolean) => Effect.Effect<void>
  /** The listener is called after each tick, and so only while a descendant runs. It must not block. */
  readonly eachTick: (listener: () => void) => () => void
  /** Sets how many descendants in a live session's tree may work at once. */
  readonly limit: (sessionID: string, running: number | undefined) => void
  /** Whether its tree has such a limit. */
  readonly limited: (sessionID: string) => boolean
  readonly queued: (sessionID: string) => boolean
  /** Its place in the queue for a slot, from 1. */
  readonly place: (sessionID: string) => number | undefined
}

export class Service extends Context.Service<Service, Interface>()("@opencode/RunRegistry") {}

/** Runs the work of each key in order, and that of different keys side by side, never in the caller's own turn. */
const makeLanes = Effect.gen(function* () {
  const lanes = new Map<string, Array<() => Effect.Effect<unknown, unknown>>>()
  const opened = yield* Queue.unbounded<string>()
  const drain = Effect.fnUntraced(function* (key: string) {
    for (const work of lanes.get(key) ?? []) yield* SessionObserver.guard(work)
    lanes.delete(key)
  })
  // `forever` yields after each round, and a turn of a busy server's event loop is long. So a round takes them all.
  yield* Queue.takeAll(opened).pipe(
    Effect.flatMap(
      Effect.forEach((key) => Effect.forkChild(drain(key), { startImmediately: true }), { discard: true }),
    ),
    Effect.forever,
    Effect.forkScoped,
  )
  return {
    busy: (key: string) => lanes.has(key),
    push(key: string, work: () => Effect.Effect<unknown, unknown>): void {
      if (lanes.get(key)?.push(work)) return
      lanes.set(key, [work])
      Queue.offerUnsafe(opened, key)
    },
  }
})

/** Owns the state of every live session. It only steps the machine and passes on what comes out. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const lineage = yield* SessionLineage.Service
    const clock = yield* RunClock.make
    const lanes = yield* makeLanes
    const running = yield* Latch.make()
    const live = new Map<string, RunState.Info>()
    const below = new Map<string, Map<string, RunState.Info>>()
    const watchers = new Set<(change: Change) => void>()
    const handlers: Array<(output: RunMachine.Output, info: RunState.Info) => void> = []
    const tickers = new Set<() => void>()
    const tree: RunTree.Interface = {
      get: (sessionID) => (sessionID ? live.get(sessionID) : undefined),
      children: (sessionID) => [...(below.get(sessionID)?.values() ?? [])],
    }
    const queue = RunQueue.make(tree)

    const put = (info: RunState.Info) => {
      live.set(info.id, info)
      if (info.parentID) below.set(info.parentID, (below.get(info.parentID) ?? new Map()).set(info.id, info))
    }

    const prune = (info: RunState.Info | undefined): void => {
      if (!info || !RunState.atRest(info) || info.asks.length > 0 || info.jobs.length > 0 || below.has(info.id)) return
      live.delete(info.id)
      for (const watcher of watchers) watcher({ before: info, info, input: { type: "forgotten" } })
      if (!info.parentID) return queue.forget(info.id)
      below.get(info.parentID)?.delete(info.id)
      if (below.get(info.parentID)?.size === 0) below.delete(info.parentID)
      prune(live.get(info.parentID))
    }

    const feed: Interface["feed"] = (sessionID, input) => {
      const before = live.get(sessionID)
      if (!before) return undefined
      const [info, outputs] = RunMachine.step(before, input, clock.now())
      for (const output of outputs) for (const handler of handlers) handler(output, info)
      if (info === before) return info
      put(info)
      // A token is no news, unless it ends a stall.
      if (input.type === "output" && info.run === before.run) return info
      const moved = queue.follow(info).filter((id) => id !== sessionID)
      for (const watcher of watchers) watcher({ before, info, input })
      prune(info)
      requeue(moved)
      if (input.type === "started" && info.parentID) running.openUnsafe()
      return info
    }

    const requeue = (ids: readonly string[]) => ids.forEach((id) => feed(id, { type: "requeued" }))

    // Reads the whole ancestry first, so that nothing is pruned between making the states and feeding the last.
    const open: Interface["open"] = Effect.fnUntraced(function* (sessionID, input) {
      if (live.has(sessionID)) return feed(sessionID, input)
      const chain = [yield* lineage.get(sessionID)]
      while (chain[0]?.parentID) chain.unshift(yield* lineage.get(chain[0].parentID))
      const alive = chain.filter((node) => node !== undefined).filter((node) => !node.deleted)
      if (alive.length < chain.length) return undefined
      for (const node of alive) if (!live.has(node.sessionID)) put(RunState.make(node.sessionID, node.parentID))
      return feed(sessionID, input)
    })

    // The watchdog: one timer for the whole server, and none while no descendant runs.
    yield* Effect.gen(function* () {
      yield* running.await
      clock.wind()
      yield* Effect.sleep(RunClock.TICK)
      const watched = [...live.values()].filter((info) => info.parentID && info.run)
      if (watched.length === 0) running.closeUnsafe()
      const { awake } = clock.now()
      const due = watched.filter((info) => RunAlerts.nextAt(info) <= awake && !queue.has(info.id))
      const work = [...due.map((info) => () => void feed(info.id, { type: "tick" })), ...tickers]
      // A bug that one run meets must not end the watch over the others.
      for (const each of work) yield* SessionObserver.guard(() => Effect.sync(each))
    }).pipe(Effect.forever, Effect.forkScoped)

    const watch: Interface["watch"] = (watcher) => {
      watchers.add(watcher)
      return () => void watchers.delete(watcher)
    }

    // Through a queue, so that the waiter goes on in a turn of its own and not inside the change that woke it.
    const until: Interface["until"] = Effect.fnUntraced(function* (condition) {
      const met = yield* Queue.dropping<void>(1)
      if (condition()) return
      const unwatch = watch((change) => {
        if (!condition(change)) return
        unwatch()
        Queue.offerUnsafe(met, undefined)
      })
      yield* Effect.ensuring(Queue.take(met), Effect.sync(unwatch))
    })

    return Service.of({
      ...tree,
      now: clock.now,
      feed,
      open,
      on: (type, handler, needed = () => true) => {
        const wanted = (output: RunMachine.Output): output is Parameters<typeof handler>[0] => output.type === type
        handlers.push(
          (output, info) => wanted(output) && needed(output, info) && lanes.push(info.id, () => handler(output, info)),
        )
      },
      handled: (sessionID) =>
        Effect.callback((resume) => lanes.push(sessionID, () => Effect.sync(() => resume(Effect.void)))),
      handling: lanes.busy,
      watch,
      until,
      eachTick: (listener) => {
        tickers.add(listener)
        return () => void tickers.delete(listener)
      },
      limit: (sessionID, running) => requeue(queue.limit(sessionID, running)),
      limited: queue.limited,
      queued: queue.has,
      place: queue.place,
    })
  }),
)

export const node = makeGlobalNode({ service: Service, layer, deps: [SessionLineage.node] })
