export * as Stock from "./stock.js"

import type { Context } from "@opencode/plugin/effect/plugin"
import type { RpcRegistration } from "@opencode/plugin/effect/rpc"
import type { Session } from "@opencode/schema/session"
import { Context as Services, Effect, Fiber, Latch, Scope, Stream } from "effect"
import { Hooks } from "#api/hooks"
import type { ConfigEntry, Event, LocationContext } from "#api/powers"
import type { Subagent } from "#api/subagent"
import { Supervisor } from "../../supervisor.js"
import { SessionObserver } from "../observer.js"
import { HostOptions } from "../options.js"
import { StockChecks } from "./checks.js"
import { StockCommands } from "./commands.js"
import { StockGoals } from "./goals.js"
import { StockNotices } from "./notices.js"
import { StockRuns } from "./runs.js"
import { StockSessions } from "./sessions.js"
import { StockShells } from "./shells.js"
import { StockStreams } from "./streams.js"

// Stock loads a plugin once for each location, and again when the config changes, each time as a new copy of this code.
// A tree can outlast all of those. So the first copy starts the supervisor for the whole server, and the others join it.
const RUNNING = Symbol.for("opencode-supervise/stock")

type Join = (ctx: Context) => Effect.Effect<void, never, Scope.Scope>
type Emit = RpcRegistration<typeof Subagent.Rpc>["events"]["emit"]

/** A plugin reads no config but its options. The list stays the same until its problems change. */
function configOf({ options }: Context, problems: () => readonly Subagent.Problem[]) {
  const lists = new Map<string, readonly ConfigEntry[]>()
  return () => {
    const key = JSON.stringify(problems())
    const list = lists.get(key) ?? [HostOptions.entry(options, problems())]
    lists.set(key, list)
    return list
  }
}

/** Makes up our binary's powers from stock's plugin API. The calls of `first` that it uses belong to the whole server. */
const start = Effect.fnUntraced(function* (first: Context) {
  const hooks = Hooks.make()
  const waiting = yield* Latch.make(true)
  const caughtUp = waiting.await
  const checks = StockChecks.make()
  const notices = StockNotices.make(first)
  const sessions = StockSessions.make(first, hooks)
  const runs = yield* StockRuns.make(first, { hooks, notices, caughtUp, sessions })
  const commands = StockCommands.make(hooks, runs.supervised)
  const shells = StockShells.make(hooks, (id) => runs.get(id) !== undefined, runs.calls.interrupt)
  const streams = StockStreams.make(hooks)
  const goals = StockGoals.make()
  const emitters = new Map<string, Emit>()

  // No hook comes before an undo is committed. But it is staged first, and only notices arrive in between.
  const beforeUndo = Effect.fnUntraced(function* (sessionID: Session.ID) {
    const { messageID } = (yield* runs.supervised(sessionID))?.revert ?? {}
    if (messageID) yield* hooks.trigger("revert", { sessionID, messageID })
  })

  // A subscriber that waits is resumed inside the call that publishes. So it falls behind only while it handles an event.
  const pull = yield* Stream.toPull(first.event.subscribe() as Stream.Stream<Event, unknown>)
  const handle = Effect.fnUntraced(function* (event: Event) {
    const run = runs.get(SessionObserver.subject(event))
    if (run && runs.hasPlugin(run.directory)) checks.saw(event, run.child)
    for (const each of [streams, notices, sessions, goals]) each.see(event)
    for (const work of [shells.see(event), commands.see(event)]) if (work) yield* work
    yield* runs.pass(event)
    const arrived = event.type === "session.inbox.enqueued" && event.data.item.type === "synthetic"
    if (arrived || event.type === "session.revert.staged") yield* beforeUndo(event.data.sessionID)
  })
  yield* Effect.gen(function* () {
    while (true) {
      const next = yield* Effect.forkChild(pull, { startImmediately: true })
      if (!next.pollUnsafe()) waiting.openUnsafe()
      const events = yield* Fiber.join(next)
      waiting.closeUnsafe()
      for (const event of events) yield* SessionObserver.guard(() => handle(event))
    }
  }).pipe(Effect.ensuring(waiting.open), Effect.forkScoped({ startImmediately: true }))

  const parts = yield* Supervisor.start({
    session: { ...sessions.calls, ...runs.calls, synthetic: notices.synthetic },
    job: shells.jobs,
    storage: first.storage,
    hook: hooks.hook,
    tap: hooks.tap,
    emit: (_rpcID, name, data, { directory }) =>
      Effect.ignore(emitters.get(directory)?.(...([name, data] as Parameters<Emit>)) ?? Effect.void, { log: true }),
    lacks: checks.lacks,
    // Stock's own notice cannot be held back, so it gets a job only where it has no other way, or a goal waits for one.
    keepsJobs: (sessionID) => checks.lacks("foreground") || goals.isActive(sessionID),
    caughtUp,
    reported: notices.reported,
  })

  // Only the background service resumes work.
  const resume = process.argv.includes("--service") ? hooks.trigger("resume.after", {}) : Effect.void
  const resumeOnce = yield* Effect.cached(Effect.forkIn(resume, yield* Effect.scope))

  const join: Join = Effect.fnUntraced(function* (given) {
    const { ctx, problems } = yield* checks.review(given)
    const entries = configOf(ctx, problems)
    const register: Context["rpc"]["register"] = (definition, handlers) =>
      Effect.tap(ctx.rpc.register(definition, handlers), ({ events }) =>
        Effect.sync(() => emitters.set(ctx.location.directory, events.emit as Emit)),
      )
    const location = {
      ...ctx,
      rpc: { register },
      config: { entries: () => Effect.sync(entries) },
      shell: yield* shells.of(ctx),
      session: { ...ctx.session, hook: yield* runs.join(ctx) },
    } as unknown as LocationContext
    // With a hook on HTTP, opencode copies every request and response, a root's too. So those wait for the first child.
    const isChild = (sessionID: string) => runs.get(sessionID)?.child === true
    const tap = yield* streams
      .register(ctx, entries(), isChild)
      .pipe(Scope.provide(yield* Effect.scope), Effect.uninterruptible, Effect.cached)
    yield* ctx.session.hook("context", ({ sessionID }) => (isChild(sessionID) ? tap : Effect.void))
    for (const part of parts) yield* part.effect(location)
    yield* resumeOnce
  })
  return join
})

/** Adds the supervisor to one location. */
export const load: Join = Effect.fnUntraced(function* (ctx) {
  if (!(yield* StockChecks.canRun(ctx))) return
  const shared = globalThis as { [RUNNING]?: Effect.Effect<Join> }
  // It keeps the loggers of this location, and nothing else of it.
  const lasting = Services.add(yield* Effect.context<never>(), Scope.Scope, Scope.makeUnsafe())
  shared[RUNNING] ??= Effect.runSync(Effect.cached(Effect.uninterruptible(Effect.setContext(start(ctx), lasting))))
  yield* (yield* shared[RUNNING])(ctx)
})
