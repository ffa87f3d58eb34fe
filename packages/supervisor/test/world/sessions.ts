// opencode's sessions and their runs, as one server sees them.
import { Cause, Deferred, Effect, Exit, Fiber } from "effect"

const copy = (message) => ({
  ...message,
  time: { ...message.time },
  ...(message.content && { content: message.content.map((part) => ({ ...part, time: { ...part.time } })) }),
})

export function sessionsOf(server) {
  const { store, read, publish, fork, runs } = server
  const row = (id) => store.sessions.get(id)
  const stamp = (id, name, more?) => {
    const { info } = row(id)
    row(id).info = { ...info, ...more, time: { ...info.time, [name]: store.time() } }
  }

  // No two ends or starts of a session's runs share a millisecond, since each takes a commit.
  const mark = (type, data, change) => Effect.andThen(Effect.sleep(1), publish(`execution.${type}`, data, change))

  const end = (sessionID, outcome, error?) =>
    mark(outcome, { sessionID, error, reason: "user" }, () => {
      row(sessionID).claimed = false
      stamp(sessionID, "idle", { outcome })
      store.add(sessionID, { type: "idle", outcome, error })
    })

  const announce = Effect.fnUntraced(function* (id, run, exit) {
    run.ending = true
    if (Exit.isSuccess(exit)) return yield* end(id, "succeeded")
    row(id).cutAt.push(store.order)
    if (run.stopping) return yield* Effect.andThen(server.jobs.cancel(id), end(id, "interrupted"))
    const { type = "unknown", message } = Cause.squash(exit.cause)
    yield* end(id, "failed", { type, message })
    if (row(id).inbox.length === 0) run.woken = false
  })

  /** A run takes turns for as long as it is woken. A wake-up that comes too late for that begins another. */
  function begin(sessionID, force) {
    const run = { done: Deferred.makeUnsafe(), woken: false }
    const claim = () => ((row(sessionID).claimed = true), stamp(sessionID, "busy"))
    const work = Effect.gen(function* () {
      yield* Effect.yieldNow
      yield* Effect.uninterruptible(mark("started", { sessionID }, claim))
      yield* server.drain(sessionID, run, force)
      while (run.woken) {
        run.woken = false
        yield* server.drain(sessionID, run, false)
      }
    })
    const leave = (exit) => {
      runs.delete(sessionID)
      if (run.woken) begin(sessionID, false)
      return Deferred.done(run.done, exit)
    }
    runs.set(sessionID, run)
    run.fiber = fork(
      Effect.onExit(
        Effect.onExit(work, (exit) => announce(sessionID, run, exit)),
        leave,
      ),
    )
    return run
  }

  const wake = (id) => {
    const run = runs.get(id)
    if (!run) return void begin(id, false)
    run.woken = true
    if (run.held) Deferred.doneUnsafe(run.held, Effect.succeed("wake"))
  }

  const wait = (id) =>
    Effect.suspend(() =>
      runs.has(id) ? Effect.andThen(Effect.exit(Deferred.await(runs.get(id).done)), wait(id)) : Effect.void,
    )

  const resume = (id) =>
    Effect.suspend(() => {
      const run = runs.get(id) ?? begin(id, true)
      if (run.held) Deferred.doneUnsafe(run.held, Effect.succeed("resume"))
      const done = Deferred.await(run.done)
      return run.stopping ? Effect.andThen(Effect.exit(done), resume(id)) : done
    })

  /** A message is admitted once for each ID, also after it has been read. Admitting it again still wakes its session. */
  const admit = (type) =>
    Effect.fnUntraced(function* ({ sessionID, id = server.id("msg"), delivery = "steer", resume, ...payload }) {
      const item = { id, sessionID, type, payload, delivery, time: { created: store.time() } }
      const { admitted, inbox } = yield* read(() => row(sessionID), payload.metadata?.childID)
      const add = () =>
        admitted.some((each) => each.id === id) || (admitted.push({ ...item, order: store.order }), inbox.push(item))
      if (!admitted.some((each) => each.id === id)) yield* publish("inbox.enqueued", { sessionID, item }, add)
      if (resume !== false) wake(sessionID)
      return item
    }, Effect.uninterruptible)

  const messages = ({ sessionID, before, type, limit }) =>
    read(() => {
      const all = row(sessionID).messages
      const older = before
        ? all.slice(
            0,
            all.findIndex(({ id }) => id === before),
          )
        : all
      return older
        .filter((each) => !type || each.type === type)
        .toReversed()
        .slice(0, limit)
        .map(copy)
    }, sessionID)

  return {
    get: (id) =>
      Effect.flatMap(
        read(() => row(id)?.info, `row/${id}`),
        (info) => (info ? Effect.succeed(info) : Effect.fail({ _tag: "Session.NotFoundError" })),
      ),
    list: ({ parentID }) =>
      read(() =>
        [...store.sessions.values()].map(({ info }) => info).filter((info) => !parentID || info.parentID === parentID),
      ),
    active: Effect.sync(() => new Set(runs.keys())),
    messages,
    context: (sessionID) => Effect.map(messages({ sessionID }), (found) => found.toReversed()),
    message: ({ sessionID, messageID }) =>
      read(() => store.sessions.get(sessionID)?.messages.find(({ id }) => id === messageID)),
    inbox: (id) => read(() => [...row(id).inbox]),
    inboxSizes: read(
      () => new Map([...store.sessions].flatMap(([id, { inbox }]) => (inbox.length > 0 ? [[id, inbox.length]] : []))),
    ),
    cancelInbox: ({ sessionID, inboxID }) =>
      publish("inbox.cancelled", { sessionID }, () => {
        const { inbox } = row(sessionID)
        inbox.splice(0, Infinity, ...inbox.filter(({ id }) => id !== inboxID))
      }),
    prompt: admit("user"),
    synthetic: admit("synthetic"),
    append: (sessionID, note, request?) =>
      publish("synthetic", { sessionID, ...note }, () => {
        store.add(sessionID, { type: "synthetic", ...note })
        request?.messages.push({ role: "user", content: [{ type: "text", text: note.text }] })
      }),
    interrupt: (id) =>
      Effect.sync(() => {
        const run = runs.get(id)
        if (!run || run.stopping) return
        run.woken = false
        run.stopping = !run.ending
        if (run.stopping) fork(Fiber.interrupt(run.fiber))
      }),
    wait,
    resume,
    restart: (id, next) =>
      Effect.suspend(() => (runs.get(id)?.restart ? Deferred.succeed(runs.get(id).restart, { next }) : Effect.void)),
    close: (id, how) =>
      Effect.suspend(() =>
        runs.has(id) ? Effect.void : typeof how === "string" ? end(id, how) : end(id, "failed", how),
      ),
  }
}
