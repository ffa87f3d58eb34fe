export * as SubagentQuestion from "./question.js"

import type { Tool } from "@opencode/schema/tool"
import { Deferred, Effect, Fiber } from "effect"
import { SubagentAdvice } from "../delivery/advice.js"
import { SubagentNotice } from "../delivery/notice.js"
import { SubagentOutbox } from "../delivery/outbox.js"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { RunRegistry } from "../run/registry.js"
import { RunTree } from "../run/tree.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { Task } from "../task/task.js"
import { SubagentTasks } from "../task/tasks.js"
import { SubagentText } from "../text.js"
import { refuse } from "./actor.js"
import { SubagentLaunch } from "./launch.js"

/** For a user who has turned `alerts.unanswered` off. A question must not wait for ever. */
const PATIENCE_MS = 300_000
const LONGEST = 8_000

/** Makes the function with which a child asks its parent. That gives the answer, or nothing if nobody will give one. */
export const make = Effect.gen(function* () {
  const { tool } = yield* Host.Location
  const host = yield* Host.Service
  const observer = yield* SessionObserver.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const outbox = yield* SubagentOutbox.Service
  const tasks = yield* SubagentTasks.Service
  const launch = yield* SubagentLaunch.make

  const tellParent = Effect.fnUntraced(function* ({ sessionID, id }: Tool.Context, text: string) {
    const row = yield* SubagentRetry.persist(ledger.get(sessionID))
    if (!row?.parentID) return
    const open = () => [registry.get(sessionID)?.run?.question].find((question) => question?.callID === id)
    const advice = SubagentAdvice.asked(SubagentAdvice.toolsOf(registry.get(row.parentID)))
    yield* outbox.send({
      id: SubagentNotice.id(sessionID, registry.now().wall, "question"),
      about: SubagentNotice.about(row, row.parentID),
      notice: {
        state: "question",
        text: `The subagent waits for your answer. ${advice}\nIts question:\n${text}`,
        caption: SubagentText.excerpt(text, 200),
      },
      wake: !Task.blocksParent(registry.get(sessionID)),
      current: () => open() !== undefined,
      outdated: () => !open() && `Subagent ${sessionID} no longer waits for an answer to that question.`,
    })
    const question = open()
    if (!question) return
    registry.note(sessionID, { question: { ...question, told: 1 } })
    if (Task.blocksParent(registry.get(sessionID))) tasks.background(sessionID, { movedBy: "question" })
  })

  /** Asks through opencode's own `question` tool, which every client shows. It is the root's agent that may use that. */
  const askPerson = Effect.fnUntraced(
    function* (call: Tool.Context, question: string) {
      const rootID = RunTree.rootOf(registry, call.sessionID) as Tool.Context["sessionID"]
      const agent = yield* launch.agent((yield* host.session.get(rootID)).agent)
      const ask = (yield* tool.list()).find(({ id }) => id === "question")
      if (!ask || !agent) return undefined
      const { title = call.sessionID } = yield* host.session.get(call.sessionID)
      const questions = [{ question, header: `Subagent ${SubagentText.quote(title, 40)} asks`, options: [] }]
      const { metadata } = yield* ask.execute({ questions }, { ...call, agent: agent.id })
      const answer = [metadata?.answers].flat(2).join(", ")
      return answer === "" ? undefined : `The user answered: ${answer}`
    },
    Effect.catchCause(() => Effect.undefined),
  )

  return Effect.fnUntraced(function* (call: Tool.Context, text: string) {
    const { sessionID, id: callID } = call
    const { parentID, run } = registry.get(sessionID) ?? {}
    if (!parentID || !run) return yield* refuse("invalid", "You have no parent. Ask the user.")
    if (text.length > LONGEST) return yield* refuse("invalid", `A question can have ${LONGEST} characters. Shorten it.`)
    if (run.question) return yield* refuse("invalid", "Another question of yours is open. Ask this one after it.")
    const reply = Deferred.makeUnsafe<string>()
    // It listens for itself, since a call can outlast the copy of the plugin that began it.
    yield* observer.each({
      "session.inbox.enqueued": ({ data: { item, ...to } }) =>
        to.sessionID === sessionID && item.type === "user" ? Deferred.succeed(reply, item.payload.text) : undefined,
    })
    const question = { text, callID, since: registry.now().wall, told: 0 }
    yield* Effect.acquireRelease(
      Effect.sync(() => registry.note(sessionID, { question })),
      () => Effect.sync(() => registry.note(sessionID, { question: undefined })),
    )
    const telling = yield* tasks.detach(SessionObserver.guard(() => tellParent(call, text)))
    const patience = Effect.andThen(Fiber.join(telling), Effect.sleep(run.settings?.alerts.unanswered ?? PATIENCE_MS))
    return yield* Effect.raceFirst(Deferred.await(reply), Effect.andThen(patience, askPerson(call, text)))
  }, Effect.scoped)
})
