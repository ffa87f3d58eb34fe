export * as RunRegistry from "./registry.js"

import { Context, Effect, Latch, Layer } from "effect"
import { SessionObserver } from "../host/observer.js"
import { SubagentFamily } from "../store/family.js"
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
  readonly now: RunState.Now
}

type Watcher = (change: Change) => void

const EVERY_SESSION = ""

const make = Effect.gen(function* () {
  const family = yield* SubagentFamily.Service
  const clock = yield* RunClock.make
  const running = yield* Latch.make()
  const live = new Map<string, RunState.Info>()
  const below = new Map<string, Map<string, RunState.Info>>()
  const watchers = new Map<string, Set<Watcher>>()
  const tickers = new Set<(now: RunState.Now) => void>()
  const tree: RunTree.Interface = {
    get: (sessionID) => (sessionID ? live.get(sessionID) : undefined),
    children: (sessionID) => [...(below.get(sessionID)?.values() ?? [])],
  }
  const queue = RunQueue.make(tree)

  const put = (info: RunState.Info) => {
    live.set(info.id, info)
    if (info.parentID) below.set(info.parentID, (below.get(info.parentID) ?? new Map()).set(info.id, info))
  }

  const notify = (change: Change) => {
    watchers.get(EVERY_SESSION)?.forEach((watcher) => watcher(change))
    watchers.get(change.info.id)?.forEach((watcher) => watcher(change))
  }

  const prune = (info: RunState.Info | undefined): void => {
    if (!info || !RunState.atRest(info) || info.asks.length > 0 || info.jobs.length > 0 || below.has(info.id)) return
    live.delete(info.id)
    notify({ before: info, info, input: { type: "forgotten" }, now: clock.now() })
    if (!info.parentID) return queue.forget(info.id)
    below.get(info.parentID)?.delete(info.id)
    if (below.get(info.parentID)?.size === 0) below.delete(info.parentID)
    prune(live.get(info.parentID))
  }

  /** Steps the machine of a live session, and gives its new state. For any other session it does nothing. */
  const feed = (sessionID: string, input: RunMachine.Input): RunState.Info | undefined => {
    const before = live.get(sessionID)
    if (!before) return undefined
    const now = clock.now()
    const info = RunMachine.step(before, input, now)
    if (info === before) return info
    put(info)
    if (RunMachine.isQuiet(input, before, info)) return info
    const moved = queue.follow(info).filter((id) => id !== sessionID)
    notify({ before, info, input, now })
    prune(info)
    requeue(moved)
    if (input.type === "started" && info.parentID) running.openUnsafe()
    return info
  }

  const requeue = (ids: readonly string[]) => ids.forEach((id) => feed(id, { type: "requeued" }))

  /** The same, but makes the session live first. Gives undefined for one that is deleted. */
  const open = Effect.fnUntraced(function* (sessionID: string, input: RunMachine.Input) {
    if (live.has(sessionID)) return feed(sessionID, input)
    // The whole ancestry is read first, so that nothing is pruned between making the states and feeding the last.
    const chain = [yield* family.get(sessionID)]
    while (chain[0]?.parentID) chain.unshift(yield* family.get(chain[0].parentID))
    const alive = chain.filter((node) => node !== undefined).filter((node) => !family.isDeleted(node.id))
    if (alive.length < chain.length) return undefined
    for (const node of alive) if (!live.has(node.id)) put(RunState.make(node.id, node.parentID))
    return feed(sessionID, input)
  })

  // The watchdog: one timer for the whole server, and none while no descendant runs.
  yield* Effect.gen(function* () {
    yield* running.await
    clock.wind()
    yield* Effect.sleep(RunClock.TICK)
    const watched = [...live.values()].filter((info) => info.parentID && info.run)
    if (watched.length === 0) running.closeUnsafe()
    const now = clock.now()
    const due = watched.filter((info) => RunAlerts.nextAt(info) <= now.awake && !queue.has(info.id))
    const work = [...due.map((info) => () => void feed(info.id, { type: "tick" })), ...tickers]
    // A bug that one run meets must not end the watch over the others.
    for (const each of work) yield* SessionObserver.guard(() => Effect.sync(() => each(now)))
  }).pipe(Effect.forever, Effect.forkScoped)

  /** The watcher is called at once with each change, of one session or of all. It must not block or feed. */
  const watch = (watcher: Watcher, sessionID = EVERY_SESSION) => {
    const same = watchers.get(sessionID) ?? new Set()
    watchers.set(sessionID, same.add(watcher))
    return () => void (same.delete(watcher) && same.size === 0 && watchers.delete(sessionID))
  }

  /**
   * Waits until `find` gives something, and gives that. It is asked at once, and with each change of that session or of
   * any. The waiter goes on in a turn of its own, and not inside the change that woke it.
   */
  const until = <A>(find: (change?: Change) => A | false | undefined, sessionID?: string): Effect.Effect<A> =>
    Effect.callback((resume) => {
      const already = find()
      if (already) return resume(Effect.succeed(already))
      const unwatch = watch((change) => {
        const found = find(change)
        if (!found) return
        unwatch()
        resume(Effect.as(Effect.yieldNow, found))
      }, sessionID)
      return Effect.sync(unwatch)
    })

  return {
    ...tree,
    now: clock.now,
    feed,
    open,
    watch,
    until,
    /** Adds what a hook or a policy knows to a session's run, if it has one. */
    note: (sessionID: string, run: Partial<RunState.Run>) => feed(sessionID, { type: "noted", run }),
    /** The listener is called after each tick, and so only while a descendant runs. It must not block. */
    eachTick: (listener: (now: RunState.Now) => void): void => void tickers.add(listener),
    /** Sets how many descendants in a live session's tree may work at once. */
    limit: (sessionID: string, running: number | undefined) => requeue(queue.limit(sessionID, running)),
    /** Whether its tree has such a limit. */
    limited: queue.limited,
    queued: queue.has,
    place: queue.place,
  }
})

export type Interface = Effect.Success<typeof make>

/** Has the state of every live session: one that has work or an open ask, or has one below it. */
export class Service extends Context.Service<Service, Interface>()("@opencode/Supervisor/Registry") {}

export const layer = Layer.effect(Service, make)
