// opencode's turns and steps, with the hooks that our patches put around them. The test plays the model.
import { Cause, Deferred, Effect, Exit } from "effect"
import { MODEL } from "./store.js"

const ABORTED = { type: "aborted", message: "Interrupted" }

const isOpen = ({ state }) => state?.status === "streaming" || state?.status === "running"

/** A model gets back neither the end of a run nor the input of a call that was cut. */
const asSent = ({ type, text, content }) => ({
  role: type === "assistant" ? "assistant" : "user",
  content: content?.filter((part) => part.type === "text") ?? [{ type: "text", text }],
})

export function runnerOf(server) {
  const { store, read, write, publish, emit, trigger } = server

  const settle = (sessionID, part, state) =>
    publish(`tool.${state.error ? "failed" : "success"}`, { sessionID, id: part.id, ...state }, () =>
      Object.assign(part, { state: { input: part.state.input || {}, ...state }, order: store.order }),
    )

  const failOpen = (sessionID, messages, error) =>
    Effect.forEach(messages.flatMap(({ content = [] }) => content).filter(isOpen), (part) =>
      settle(sessionID, part, { status: "error", error }),
    )

  const execute = (sessionID, messageID, part) => {
    const progress = (metadata) => {
      part.childID = metadata.sessionID
      return emit("tool.progress", { sessionID, id: part.id, metadata })
    }
    const context = { sessionID, messageID, id: part.id, agent: "build", progress }
    const store = (exit) => {
      if (Exit.isSuccess(exit)) {
        const { content, metadata } = exit.value
        const parts = typeof content === "string" ? [{ type: "text", text: content }] : content
        return settle(sessionID, part, { status: "completed", content: parts, metadata })
      }
      if (!Cause.hasFails(exit.cause)) return exit
      const error = { type: "tool.execution", message: Cause.squash(exit.cause).message }
      return settle(sessionID, part, { status: "error", error })
    }
    return Effect.uninterruptibleMask((restore) =>
      Effect.flatMap(Effect.exit(restore(server.tools.get(part.name).execute(part.state.input, context))), store),
    )
  }

  /** Streams a reply into its message: a `text`, a `call`, the `half` of a call that then breaks off, or an `error`. */
  const stream = Effect.fnUntraced(function* (sessionID, message, { text, call, input, half, error }) {
    if (error) return yield* Effect.fail(error)
    if (text) {
      const part = { type: "text", text: "" }
      yield* publish("text.started", { sessionID }, () => message.content.push(part))
      yield* emit("text.delta", { sessionID, ordinal: 0, delta: text })
      return yield* publish("text.ended", { sessionID, ordinal: 0 }, () => (part.text = text))
    }
    const id = server.id("call")
    const part = {
      type: "tool",
      id,
      name: call ?? "write",
      time: { created: store.time() },
      state: { status: "streaming", input: "" },
    }
    yield* publish("tool.input.started", { sessionID, id, name: part.name }, () => message.content.push(part))
    if (half) {
      server.hooks.send("input", { sessionID, callID: id, text: `{"path":"a","content":"${half}` })
      yield* server.model.reply(sessionID)
      return yield* Effect.fail({ type: "provider.transport", message: "The stream broke off" })
    }
    yield* publish("tool.called", { sessionID, id, input }, () => {
      Object.assign(part, { state: { status: "running", input }, time: { ...part.time, ran: store.time() } })
    })
  })

  /** Gives whether another step has to follow. */
  const step = Effect.fnUntraced(function* (sessionID) {
    const history = store.sessions.get(sessionID).messages
    const messages = yield* read(() => history.filter(({ type }) => type !== "idle").map(asSent))
    const tools = Object.fromEntries(server.tools)
    const request = yield* trigger("context", { sessionID, model: MODEL, messages, tools })
    const reply = yield* server.model.reply(sessionID, request)
    yield* Effect.sleep(1)
    const message = {
      id: server.id("msg"),
      type: "assistant",
      model: MODEL,
      content: [],
      time: { created: store.time() },
    }
    const end = (finish, error?) =>
      publish(error ? "step.failed" : "step.ended", { sessionID, error }, () =>
        Object.assign(message, { finish, error, time: { ...message.time, completed: store.time() } }),
      )
    const fail = (error) => Effect.andThen(failOpen(sessionID, [message], error), end("error", error))
    const started = { sessionID, assistantMessageID: message.id, model: MODEL }
    return yield* Effect.uninterruptibleMask(
      Effect.fnUntraced(function* (restore) {
        yield* publish("step.started", started, () => history.push(message))
        const streamed = yield* Effect.exit(restore(stream(sessionID, message, reply)))
        yield* publish("step.streamed", { sessionID })
        const runs = reply.call && Exit.isSuccess(streamed)
        const exit = runs ? yield* Effect.exit(restore(execute(sessionID, message.id, message.content[0]))) : streamed
        if (Exit.hasInterrupts(exit)) return yield* Effect.andThen(fail(ABORTED), exit)
        if (Exit.hasFails(exit)) return yield* Effect.andThen(fail(Cause.squash(exit.cause)), exit)
        yield* streamed
        // A call that meets a defect fails, and the turn goes on.
        yield* failOpen(sessionID, [message], { type: "unknown", message: "The call met a defect" })
        yield* end(runs ? "tool-calls" : "stop")
        return Boolean(runs)
      }),
    )
  })

  const steps = Effect.fnUntraced(function* (sessionID, { force, continuing }) {
    const { inbox, messages } = yield* read(() => store.sessions.get(sessionID))
    if (force || inbox.length > 0) yield* failOpen(sessionID, messages, ABORTED)
    for (let due = force; due || inbox.length > 0; due = continuing = yield* step(sessionID)) {
      const steering = inbox.filter(({ delivery }) => delivery === "steer")
      for (const item of steering.length > 0 || continuing ? steering : inbox.slice(0, 1))
        yield* publish("inbox.delivered", { sessionID }, () => {
          if (!inbox.includes(item)) return
          inbox.splice(inbox.indexOf(item), 1)
          store.add(sessionID, { id: item.id, type: item.type, ...item.payload })
        })
    }
  })

  const resumed = (at) => ({ force: at !== "end", continuing: typeof at === "number" })

  const turn = Effect.fnUntraced(function* (sessionID, run, from) {
    run.restart = Deferred.makeUnsafe()
    const outcome = yield* Effect.raceFirst(Effect.exit(steps(sessionID, from)), Deferred.await(run.restart))
    run.restart = undefined
    if (outcome.next) return yield* turn(sessionID, run, resumed(yield* outcome.next))
    if (Exit.isSuccess(outcome) || Exit.hasInterrupts(outcome)) return yield* outcome
    const { resume } = yield* trigger("experimental.failure", { sessionID, cause: outcome.cause })
    return yield* resume === undefined ? outcome : turn(sessionID, run, resumed(resume))
  })

  return Effect.fnUntraced(function* (sessionID, run, force) {
    yield* turn(sessionID, run, { force })
    const { hold } = yield* trigger("experimental.hold", { sessionID })
    if (!hold || run.woken) return
    const claim = (claimed) =>
      hold.unclaimed ? Effect.ignoreCause(write(() => (store.sessions.get(sessionID).claimed = claimed))) : Effect.void
    yield* claim(false)
    run.held = Deferred.makeUnsafe()
    const by = run.woken ? "wake" : yield* Effect.raceFirst(Deferred.await(run.held), hold.until)
    run.held = undefined
    yield* claim(true)
    if (by === "resume") yield* server.drain(sessionID, run, true)
  })
}
