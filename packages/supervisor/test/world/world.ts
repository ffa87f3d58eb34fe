// A store, and one server after another on it. Each server has a scheduler and a TestClock of its own, so nothing runs
// unless the test lets time pass, a seed repeats every interleaving, and a crash is merely never to run it again.
import { setImmediate } from "node:timers/promises"
import { Cause, Clock, Context, Effect, Logger, Scheduler, Scope } from "effect"
import { TestClock } from "effect/testing"
import { SubagentRetry } from "#core/store/retry"
import { SubagentTimings } from "#core/store/timings"
import { makeServer } from "./server.js"
import { makeStore, ROOT } from "./store.js"

const LOCKED = Object.assign(new Error("database is locked"), { name: "SqlError" })
const BUG = new TypeError("A bug")

function makeScheduler() {
  const tasks = []
  const dispatcher = { scheduleTask: (task) => void tasks.push(task), flush() {} }
  const scheduler = { executionMode: "async", shouldYield: () => false, makeDispatcher: () => dispatcher }
  return { tasks, context: Context.make(Scheduler.Scheduler, scheduler) }
}

/** A root answers at once, after it has made the calls that it was given. A child's request waits for the test. */
function makeModel(store) {
  const model = {
    calls: [],
    waiting: new Map(),
    requests: [],
    reply(sessionID, request?) {
      if (request) model.requests.push({ sessionID, order: store.order, text: JSON.stringify(request.messages) })
      if (sessionID === ROOT) return Effect.sync(() => model.calls.shift() ?? { text: "Noted." })
      return Effect.callback((resume) => {
        model.waiting.set(sessionID, (reply) => (model.waiting.delete(sessionID), resume(Effect.succeed(reply))))
        return Effect.sync(() => model.waiting.delete(sessionID))
      })
    },
  }
  return model
}

export async function makeWorld(seed, config) {
  const at = { now: Date.UTC(2026, 0), ids: 0, random: seed }
  const random = () => (at.random = (at.random * 48_271) % 2_147_483_647)
  const world = {
    store: makeStore(() => at.clock?.currentTimeMillisUnsafe() ?? at.now),
    /** What the supervisor has logged as an error, apart from the faults that the test made. */
    errors: [],
    /** For each crash that is to come, how many more writes get through before it. */
    crashes: [],
    /** The `order` of the store at each crash. */
    crashed: [],
    /** After `after` more writes, the next `writes` fail. With `reads`, those fail meanwhile too. */
    outage: { after: 0, writes: 0, reads: false },
    /** Whether a `read` or a `write` of what belongs to this session or key meets a bug. */
    buggy: (_access, _subject) => false,

    /** Lets the server work for this long. If it crashes meanwhile, another is started. */
    async pass(ms) {
      await work(ms)
      if (at.dead) await world.crash()
    },

    async crash() {
      at.now = at.clock.currentTimeMillisUnsafe() + 1000
      world.crashed.push(world.store.order)
      world.outage.writes = 0
      // The next server has the same process ID, as in a container, so only the time of its start tells them apart.
      for (const [key, value] of world.store.keys) world.store.keys.set(key, value.replace(/"since":\d+/, '"since":1'))
      await boot()
    },
  }
  world.model = makeModel(world.store)

  const access = (kind) => (use, subject?) => {
    const now = Effect.suspend(() => {
      const { crashes, outage } = world
      if (kind === "write" && crashes.length > 0 && !at.dead && crashes[0]-- === 0) at.dead = (crashes.shift(), true)
      if (at.dead) return Effect.never
      if (subject && world.buggy(kind, subject)) return Effect.die(BUG)
      const down = outage.after <= 0 && outage.writes > 0 && (kind === "write" || outage.reads)
      if (down) return (outage.writes--, Effect.die(LOCKED))
      if (kind === "read") return Effect.succeed(use())
      outage.after--
      world.store.order++
      return Effect.succeed(use())
    })
    // Any access to the store may let other fibers go first, and some take time.
    return Effect.suspend(() => {
      const luck = random() % 30
      return luck < 10 ? Effect.andThen(luck === 0 ? Effect.sleep(1) : Effect.yieldNow, now) : now
    })
  }

  const logger = Logger.make(({ logLevel, message, cause }) => {
    const error = message[1] ?? Cause.squash(cause)
    const known = error === BUG || SubagentRetry.isStoreFault(error)
    if (logLevel === "Error" && !known) world.errors.push(`${message[0]}: ${error.stack}`)
  })

  /** The clock moves on only when the server has nothing left to do at this time. */
  function work(ms) {
    const timer = makeScheduler()
    Effect.runForkWith(timer.context)(at.clock.adjust(ms))
    while (!at.dead && at.tasks.length + timer.tasks.length > 0) (at.tasks.shift() ?? timer.tasks.shift())()
  }

  async function boot() {
    const { tasks, context } = makeScheduler()
    const scope = Scope.makeUnsafe()
    const clock = await Effect.runPromise(
      Scope.provide(
        Effect.tap(TestClock.make(), (made) => made.setTime(at.now)),
        scope,
      ),
    )
    const services = context.pipe(
      Context.add(Clock.Clock, clock),
      Context.add(SubagentTimings.Folder, undefined),
      Context.add(Logger.CurrentLoggers, new Set([logger])),
    )
    const fork = Effect.runForkWith(services)
    Object.assign(at, { tasks, clock, dead: false })
    world.model.waiting.clear()
    const { store, model } = world
    const id = (kind) => `${kind}_${String(++at.ids).padStart(14, "0")}`
    const now = () => clock.currentTimeMillisUnsafe()
    world.server = makeServer({ store, model, config, id, now, fork, read: access("read"), write: access("write") })
    const starting = fork(Scope.provide(world.server.start, scope))
    // The supervisor asks the system when this process started, which takes real time.
    const before = at.random
    while ((work(0), at.random === before && !starting.pollUnsafe())) await setImmediate()
    await world.pass(10)
    if (starting.pollUnsafe()) Effect.runSync(starting.pollUnsafe())
  }

  await boot()
  return world
}
