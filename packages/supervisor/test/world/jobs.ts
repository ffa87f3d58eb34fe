// opencode's own `subagent` tool, the jobs behind it, and what its background service resumes at a start.
import { Deferred, Effect, Exit, Semaphore } from "effect"
import { ToolFailure } from "#core/tool/failure"
import { ROOT } from "./store.js"

const GO_ON = { text: "The server restarted." }

export function jobsOf(server) {
  const { store, read, write, publish, fork, hooks, session } = server
  const live = new Map()
  const describe = ({ id, sessionID, noticeID, state }) => ({
    id,
    sessionID,
    noticeID,
    type: "subagent",
    title: id,
    agent: "General",
    running: !state,
    cancelled: state === "cancelled",
  })
  const save = (job) =>
    job.noticeID
      ? write(() => store.jobs.set(job.noticeID, { ...describe(job), state: job.state, text: job.text }))
      : Effect.void
  const discard = ({ noticeID }) => write(() => store.jobs.delete(noticeID))

  // Jobs end one at a time. One whose end cannot be stored goes on running.
  const ending = Semaphore.makeUnsafe(1)
  const finish = Effect.fnUntraced(
    function* (job, state, stored = true) {
      if (!job || job.state) return
      const answer = store.sessions.get(job.id).messages.findLast(({ finish }) => finish === "stop")
      const end = { state, text: state === "completed" ? answer?.content[0].text : state }
      if (stored) yield* save({ ...job, ...end })
      yield* Deferred.succeed(Object.assign(job, end).done, undefined)
    },
    (end) => ending.withPermit(Effect.uninterruptible(end)),
  )

  const start = (id, sessionID, noticeID?) => {
    if (live.has(id) && !live.get(id).state) return live.get(id)
    const job = { id, sessionID, noticeID, done: Deferred.makeUnsafe(), moved: Deferred.makeUnsafe() }
    const ended = (exit) =>
      Exit.hasInterrupts(exit)
        ? finish(job, "cancelled", false)
        : finish(job, Exit.isSuccess(exit) ? "completed" : "error")
    live.set(id, job)
    fork(Effect.flatMap(Effect.exit(session.resume(id)), ended))
    return job
  }

  const report = Effect.fnUntraced(function* (job, resume?) {
    const metadata = { source: "subagent", childID: job.id, state: job.state }
    const message = { id: job.noticeID, sessionID: job.sessionID, text: job.text ?? "", metadata, resume }
    yield* hooks.trigger("synthetic", message)
    if (!message.drop) yield* session.synthetic(message)
    yield* discard(job)
  })

  const background = Effect.fnUntraced(function* (job, before = Effect.void) {
    const first = !Deferred.isDoneUnsafe(job.moved)
    const noticeID = job.noticeID ?? server.id("msg")
    if (first) yield* save({ ...job, noticeID })
    job.noticeID = noticeID
    yield* Deferred.succeed(job.moved, undefined)
    yield* Effect.andThen(before, hooks.trigger("job.background", describe(job)))
    if (first) fork(Effect.andThen(Deferred.await(job.done), () => report(job)))
  })

  const execute = Effect.fnUntraced(function* (input, { sessionID: parentID, progress }) {
    const sessionID = input.sessionID ?? server.id("ses")
    if (!input.sessionID)
      yield* publish("created", { sessionID, parentID, location: {} }, () => store.create(sessionID, parentID))
    yield* progress({ sessionID, status: "running" })
    yield* session.prompt({ sessionID, text: input.prompt, resume: !input.background || Boolean(input.sessionID) })
    const job = start(sessionID, parentID)
    if (input.background) yield* background(job)
    yield* Effect.raceFirst(Deferred.await(job.moved), Deferred.await(job.done)).pipe(
      Effect.onInterrupt(() => Effect.andThen(session.interrupt(sessionID), finish(job, "cancelled"))),
    )
    if (job.noticeID) return { content: "Running", metadata: { sessionID, status: "running" } }
    if (job.state !== "completed")
      return yield* new ToolFailure({ message: `Subagent failed (sessionID: ${sessionID})` })
    return { content: job.text, metadata: { sessionID, status: "completed" } }
  })

  const runsHere = ({ id, noticeID }) => live.get(id)?.noticeID === noticeID

  return {
    execute,
    cancel: (id) => Effect.suspend(() => finish(live.get(id), "cancelled")),

    /** The user moves what a session is blocked on to the background. */
    move: (sessionID) => {
      const moved = hooks.trigger("background", { sessionID })
      const [job] = [...live.values()].filter((each) => each.sessionID === sessionID && !each.state && !each.noticeID)
      return job ? background(job, moved) : moved
    },

    resumeAll: Effect.gen(function* () {
      yield* hooks.trigger("resume.before", { skip: new Set() })
      const cutOff = () => store.sessions.get(ROOT).claimed && !server.runs.has(ROOT)
      const jobs = yield* read(() => [...store.jobs.values()])
      const waiting = [...jobs.filter(({ running }) => running).map(({ id }) => id), cutOff() && ROOT]
      for (const job of jobs) {
        if (live.has(job.id) && !live.get(job.id).state) continue
        if (!job.running) yield* report(job, !waiting.includes(job.sessionID))
        if (!job.running || server.runs.has(job.id)) continue
        yield* session.append(job.id, GO_ON)
        yield* background(start(job.id, job.sessionID, job.noticeID))
      }
      // The root's run begins only after the hook has been called.
      const resume = Effect.delay(
        Effect.suspend(() => session.resume(ROOT)),
        1,
      )
      if (cutOff()) yield* Effect.map(session.append(ROOT, GO_ON), () => fork(resume))
      yield* hooks.trigger("resume.after", {})
    }),

    powers: {
      cancel: (job) => Effect.suspend(() => finish(runsHere(job) && live.get(job.id), "cancelled")),
      stored: read(() => [...store.jobs.values()].filter((job) => !runsHere(job))),
      discard,
    },
  }
}
