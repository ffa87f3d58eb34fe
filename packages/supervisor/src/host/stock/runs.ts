export * as StockRuns from "./runs.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import type { SessionHooks } from "@opencode/plugin/effect/session"
import type { Session } from "@opencode/schema/session"
import { Cause, Clock, Deferred, Effect, FiberSet } from "effect"
import type { Hooks } from "#api/hooks"
import type { Event, Note, Resumption, Sessions, Synthetic, TurnHooks } from "#api/powers"
import { SubagentRetry } from "../../store/retry.js"
import { SubagentRows } from "../../store/rows.js"
import { SessionObserver } from "../observer.js"
import type { StockNotices } from "./notices.js"
import type { StockSessions } from "./sessions.js"

// Stock cannot restart a step, or take up a turn that has failed, inside a run. So that run ends, another is started,
// and the end and the start between the two are kept from the supervisor.

const GO_ON: Note = { text: "Go on with your task.", description: "Continued" }
const NOT_ENDED = (sessionID: string) =>
  `The subagent ${sessionID} ran into trouble and was restarted. It is still at work, and its result will follow. Nothing is needed from you.`
const SECOND_LOOK = "100 millis"
const STORE_FAULT = /failed query|sqlite|database is (locked|full)|disk i\/o/i

type End = Extract<Event, { type: `session.execution.${"succeeded" | "failed" | "interrupted"}` }>
type Handlers = { -readonly [Name in keyof TurnHooks]?: (event: TurnHooks[Name]) => Effect.Effect<void> }

/** A run in a location that has the plugin. */
interface Run {
  readonly child: boolean
  readonly directory: string
  readonly began: number
  /** The message that waits in its inbox to make it go on. */
  next?: Synthetic
  /** Present from when one of opencode's runs is being ended until the next has begun. */
  gap?: { readonly over: Deferred.Deferred<void>; end?: End; stopped?: boolean }
}

interface Around {
  readonly hooks: Hooks.Interface
  readonly notices: StockNotices.Interface
  readonly caughtUp: Effect.Effect<void>
  readonly sessions: StockSessions.Interface
}

export const make = Effect.fnUntraced(function* ({ session }: Context, { hooks, notices, caughtUp, sessions }: Around) {
  const fork = yield* FiberSet.makeRuntime()
  const runs = new Map<string, Run>()
  /** The locations that have the plugin, by their directory. */
  const locations = new Map<string, Handlers>()

  const publish = (type: string, data: object, created?: number) =>
    Effect.flatMap(Clock.currentTimeMillis, (now) =>
      hooks.trigger("event", { type, data, created: created ?? now } as Event),
    )

  /** The session, if its location has the plugin or that of an ancestor has. A worktree may well lack it. */
  const supervised = (sessionID: Session.ID): Effect.Effect<Session.Info | undefined> =>
    SubagentRetry.persist(session.get({ sessionID })).pipe(
      Effect.flatMap((info) => {
        if (locations.has(info.location.directory)) return Effect.succeed(info)
        return info.parentID ? Effect.map(supervised(info.parentID), (parent) => parent && info) : Effect.undefined
      }),
      Effect.orElseSucceed(() => undefined),
    )

  const begin = Effect.fnUntraced(function* (sessionID: Session.ID, created?: number) {
    const info = yield* supervised(sessionID)
    if (!info || runs.has(sessionID)) return
    const began = created ?? SubagentRows.of(info).busy
    runs.set(sessionID, { child: info.parentID !== undefined, directory: info.location.directory, began })
    yield* publish("session.execution.started", { sessionID }, began)
  })

  const closeGap = (run: Run) => {
    const { gap } = run
    run.gap = undefined
    return gap ? Deferred.succeed(gap.over, undefined) : Effect.void
  }

  const end = (sessionID: string, announce: Effect.Effect<void>) =>
    Effect.suspend(() => {
      const run = runs.get(sessionID)
      runs.delete(sessionID)
      return Effect.andThen(announce, run ? closeGap(run) : Effect.void)
    })

  const close: Sessions["close"] = (sessionID, how) =>
    typeof how === "string"
      ? publish(`session.execution.${how}`, { sessionID, reason: "user" })
      : publish("session.execution.failed", { sessionID, error: how })

  const admit = (message: Synthetic) => SubagentRetry.persist(session.synthetic(message))

  /** Ends a gap: with another of opencode's runs if `decide` says where to go on, and else with the end that began it. */
  const bridge = Effect.fnUntraced(function* (
    sessionID: Session.ID,
    run: Run,
    decide: Effect.Effect<Resumption | undefined>,
  ) {
    const at = yield* Effect.catchCause(decide, (cause) => Effect.as(Effect.logError(cause), undefined))
    if (at !== undefined && at !== "end")
      yield* notices.reported(sessionID, run.began, Effect.succeed(NOT_ENDED(sessionID)))
    const { end: event, stopped } = run.gap ?? {}
    if (stopped || at === "end") return yield* end(sessionID, close(sessionID, stopped ? "interrupted" : "succeeded"))
    if (at === undefined) return yield* end(sessionID, event ? hooks.trigger("event", event) : Effect.void)
    const message = run.next ?? { ...GO_ON, sessionID }
    run.next = undefined
    // Admitting a message again only wakes its session.
    yield* Effect.catch(admit({ ...message, resume: true }), () => end(sessionID, close(sessionID, "interrupted")))
    yield* closeGap(run)
  })

  const failed = (sessionID: Session.ID, run: Run, message: string, event?: End) => {
    const error = new Error(message)
    const cause =
      event && !STORE_FAULT.test(message) ? Cause.fail(error) : Cause.die(Object.assign(error, { name: "SqlError" }))
    const failure: TurnHooks["experimental.failure"] = { sessionID, cause }
    const asked = locations.get(run.directory)?.["experimental.failure"]?.(failure) ?? Effect.void
    run.gap = { over: Deferred.makeUnsafe(), end: event }
    fork(
      bridge(
        sessionID,
        run,
        Effect.map(asked, () => failure.resume),
      ),
    )
  }

  /**
   * Input that joined a run leaves a wake-up behind. After a failure or a rejected ask, that would start a run with
   * nothing to do, whose success would be stored as the outcome.
   */
  const dropWakeUp = (sessionID: Session.ID) =>
    Effect.flatMap(sessions.calls.inbox(sessionID), (waiting) =>
      waiting.length > 0 ? Effect.void : Effect.ignoreCause(session.interrupt({ sessionID })),
    )

  /** Gives the supervisor an event, unless it is about a run that is not its business, or lies in a gap. */
  const pass = (event: Event): Effect.Effect<void> => {
    if (!event.type.startsWith("session.execution.")) return hooks.trigger("event", event)
    const { sessionID } = (event as End).data
    const run = runs.get(sessionID)
    if (event.type === "session.execution.started") return run ? Effect.void : begin(sessionID, event.created)
    if (!run) return Effect.void
    // What ends after the end that began a gap is an empty run.
    if (run.gap?.end || (run.gap && event.type === "session.execution.interrupted"))
      return Effect.sync(() => void (run.gap!.end ??= event as End))
    if (run.child && !run.gap && event.type === "session.execution.failed")
      return Effect.map(dropWakeUp(sessionID), () => failed(sessionID, run, event.data.error.message, event))
    if (run.child && event.type === "session.execution.interrupted" && event.data.reason === "shutdown")
      return Effect.andThen(dropWakeUp(sessionID), end(sessionID, hooks.trigger("event", event)))
    return end(sessionID, hooks.trigger("event", event))
  }

  const idle = (sessionID: Session.ID) =>
    Effect.andThen(Effect.ignore(SubagentRetry.persist(session.wait({ sessionID }))), caughtUp)

  const wait: Sessions["wait"] = Effect.fnUntraced(function* (sessionID) {
    while (true) {
      yield* idle(sessionID)
      // It may have been woken again just now. If it has not, opencode could not store the end, and said nothing.
      const run = runs.get(sessionID)
      if (run && !run.gap) yield* Effect.andThen(Effect.sleep(SECOND_LOOK), idle(sessionID))
      if (!run || (runs.get(sessionID) === run && !run.gap && !run.child)) return void runs.delete(sessionID)
      if (runs.get(sessionID) !== run) continue
      if (!run.gap) failed(sessionID, run, "opencode could not store the end of this run.")
      if (run.gap) yield* Deferred.await(run.gap.over)
    }
  })

  const calls = {
    active: Effect.sync(() => new Set(runs.keys()) as Set<Session.ID>),
    wait,
    close: (sessionID, how) => Effect.suspend(() => (runs.has(sessionID) ? Effect.void : close(sessionID, how))),
    resume: (sessionID) => Effect.andThen(admit({ ...GO_ON, sessionID }), wait(sessionID)),
    interrupt: (sessionID) =>
      Effect.suspend(() => {
        Object.assign(runs.get(sessionID)?.gap ?? {}, { stopped: true })
        return Effect.ignore(session.interrupt({ sessionID }))
      }),
    restart: Effect.fnUntraced(function* (sessionID, next) {
      const run = runs.get(sessionID)
      if (!run || run.gap) return
      run.gap = { over: Deferred.makeUnsafe() }
      yield* Effect.andThen(Effect.ignore(session.interrupt({ sessionID })), idle(sessionID))
      if (runs.get(sessionID) === run) yield* bridge(sessionID, run, next)
    }),
    append: Effect.fnUntraced(function* (sessionID, note, request) {
      const run = runs.get(sessionID)
      if (!run) return
      if (request) {
        const [last] = yield* Effect.orElseSucceed(sessions.calls.messages({ sessionID, limit: 1 }), () => [])
        return sessions.notes.add(sessionID, note, request, last?.id)
      }
      const { id } = yield* Effect.orDie(session.synthetic({ ...note, sessionID, resume: false }))
      run.next = { ...note, sessionID, id }
    }),
  } satisfies Partial<Sessions>

  const prepare = Effect.fnUntraced(function* (request: SessionHooks["context"]) {
    yield* caughtUp
    // A location's first run begins before its plugins are loaded.
    if (!runs.has(request.sessionID)) yield* begin(request.sessionID)
    yield* notices.reword(request)
    sessions.notes.inRequest(request)
  })

  /** opencode goes on with the run if it finds input after this hook. */
  const hold = Effect.fnUntraced(function* (ctx: Context, handlers: Handlers, sessionID: Session.ID) {
    const turn: TurnHooks["experimental.hold"] = { sessionID }
    yield* Effect.andThen(caughtUp, () => handlers["experimental.hold"]?.(turn) ?? Effect.void)
    // Stock takes a held root for a busy one, and refuses it an undo. So one that would be idle is held only on request.
    if (!turn.hold || (turn.hold.unclaimed && String(ctx.options.hold_parent) !== "true")) return
    yield* Effect.raceFirst(sessions.input(sessionID), turn.hold.until)
  })

  /** Takes a location in, and gives its `session.hook`. */
  const join = Effect.fnUntraced(function* (ctx: Context) {
    const { directory } = ctx.location
    const handlers: Handlers = {}
    yield* Effect.acquireRelease(
      Effect.sync(() => locations.set(directory, handlers)),
      () => Effect.sync(() => locations.get(directory) === handlers && locations.delete(directory)),
    )
    const hook = (name: string, handler: (event: never) => Effect.Effect<void>) =>
      ctx.session.hook(name as never, handler as never)
    yield* ctx.session.hook("context", (request) => SessionObserver.guard(() => prepare(request)))
    // A run is held after all else that happens at the end of its turn. 2.2.5 has this hook, but not its type.
    yield* hook("experimental.idle", (event: TurnHooks["experimental.idle"]) =>
      Effect.andThen(
        handlers["experimental.idle"]?.(event) ?? Effect.void,
        SessionObserver.guard(() => hold(ctx, handlers, event.sessionID)),
      ),
    )
    return (name: string, handler: (event: unknown) => Effect.Effect<void>) =>
      name.startsWith("experimental.")
        ? Effect.sync(() => void (handlers[name as keyof Handlers] = handler))
        : hook(name, handler)
  })

  return {
    pass,
    calls,
    join,
    supervised,
    get: (sessionID = ""): Pick<Run, "child" | "directory"> | undefined => runs.get(sessionID),
    hasPlugin: (directory: string): boolean => locations.has(directory),
  }
})
