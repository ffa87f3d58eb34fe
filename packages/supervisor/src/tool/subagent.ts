export * as SubagentTool from "./subagent.js"

import type { Session } from "@opencode/schema/session"
import type { Tool } from "@opencode/schema/tool"
import { Deferred, Effect, Exit, Fiber, Predicate, Schema, Scope, Struct } from "effect"
import { plain } from "#api/escape"
import { ChangesIsolation } from "../changes/isolation.js"
import { SubagentLaunch } from "../control/launch.js"
import { SubagentLimitControl } from "../control/limits.js"
import { SubagentAdvice } from "../delivery/advice.js"
import { Host } from "../host/host.js"
import { RunRegistry } from "../run/registry.js"
import type { TaskOwner } from "../task/owner.js"
import { Task } from "../task/task.js"
import { SubagentTasks } from "../task/tasks.js"
import { callerOf, failure } from "./define.js"
import type { ToolFailure } from "./failure.js"
import { SuperviseHints } from "./hints.js"
import { SuperviseInput } from "./input.js"
import { SuperviseRefusals } from "./refusals.js"

interface Input extends SubagentLaunch.Terms {
  readonly agent: string
  readonly description: string
  readonly prompt: string
  readonly sessionID?: string
  readonly background?: boolean
  readonly worktree?: boolean
}

const TERMS = { check: SuperviseInput.Check, timeout: SuperviseInput.Timeout }

/** opencode's own schema of an ID has the pattern `^ses`, for which llama.cpp refuses the whole request. */
const unpatterned = ({ sessionID }: Schema.Struct.Fields): Schema.Struct.Fields => {
  if (!Schema.isSchema(sessionID)) return {}
  const isID = Schema.makeFilter<string>(
    (id) => id.startsWith("ses") || 'Expected a session ID, which starts with "ses"',
  )
  const { description } = Schema.resolveAnnotations(sessionID) ?? {}
  return { sessionID: Schema.optionalKey(Schema.String.annotate({ description }).check(isID)) }
}

type Execute = (input: Input, context: Tool.Context) => Effect.Effect<Tool.Result, Tool.Error>

const result = (sessionID: string, status: string, output: string, content: string): Tool.Result => ({
  output: { sessionID, status, output },
  content,
  metadata: { sessionID, status },
})

/**
 * Wraps opencode's own `subagent` tool. That still checks the call, makes the child and prompts it, but in a fiber of
 * its own. The call returns what the task's owner has to say, and so can be freed without stopping the child.
 */
export const register = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const tasks = yield* SubagentTasks.Service
  const launch = yield* SubagentLaunch.make
  const explain = yield* SuperviseRefusals.make
  const limits = yield* SubagentLimitControl.make
  const isolation = yield* ChangesIsolation.make

  const reply = Effect.fnUntraced(function* (parentID: string, childID: string, answer: SubagentTasks.Answer) {
    const { tools } = callerOf(registry, parentID)
    if (!("notice" in answer)) {
      const text = SuperviseHints.running("subagent", childID, tools, answer.movedBy)
      return result(childID, "running", text, text)
    }
    const { notice } = answer
    if (notice.state === "completed")
      return result(childID, "completed", notice.text, SuperviseHints.finished(childID, notice.text, tools))
    return yield* failure({ message: yield* SuperviseHints.unfinished(childID, notice) })
  })

  /** With `worktree`, the new child moves there before anybody hears of it. */
  const isolated = (stock: Execute): Execute =>
    Effect.fnUntraced(function* ({ worktree, ...input }, context) {
      if (worktree) yield* Effect.mapError(isolation.possible(input.sessionID), failure)
      if (!worktree || input.sessionID) return yield* stock(input, context)
      const refused: ToolFailure[] = []
      const progress: Tool.Context["progress"] = (update) =>
        Effect.matchEffect(isolation.enter(update.sessionID), {
          onSuccess: () => context.progress(update),
          // opencode then fails to prompt it.
          onFailure: (error) => (refused.push(failure(error)), Effect.ignore(host.session.remove(update.sessionID))),
        })
      const call = stock({ ...input, prompt: isolation.explained(input.prompt) }, { ...context, progress })
      return yield* Effect.mapError(call, (error) => refused[0] ?? error)
    })

  const wrap = (stock: Execute): Execute =>
    Effect.fnUntraced(function* (input, context) {
      yield* host.caughtUp
      if (host.lacks("events")) return yield* stock(input, context)
      const { tools } = callerOf(registry, context.sessionID)
      registry.note(context.sessionID, { wrapped: true })
      const refusals = Effect.all([
        SubagentLaunch.refuseTerms(input),
        limits.refuseLaunch(context.sessionID),
        launch.refuseForeignRun(context.sessionID, input.sessionID),
      ])
      yield* Effect.mapError(refusals, (error) => failure(error, tools))

      // opencode reports the child as progress, just before it prompts it.
      const scope = yield* Effect.scope
      const expected = yield* Deferred.make<Effect.Effect<TaskOwner.Owned>>()
      const background = input.background === true || host.lacks("foreground")
      const progress: Tool.Context["progress"] = Effect.fnUntraced(function* (update) {
        yield* context.progress(update)
        if (!Predicate.isString(update.sessionID) || Deferred.isDoneUnsafe(expected)) return
        const childID = update.sessionID as Session.ID
        const { name: agent = input.agent, id: agentID } = (yield* launch.agent(input.agent)) ?? {}
        const about = { parentID: context.sessionID, childID, agent, description: input.description }
        if (input.sessionID || input.check || input.timeout) launch.setTerms(childID, input)
        const launched = launch.link(context, about, { background, agentID, reused: input.sessionID === childID })
        yield* Deferred.succeed(expected, yield* Scope.provide(launched, scope))
      })

      const movedBefore = Task.open(registry.get(input.sessionID))?.route.type === "notice"
      const native = background && host.keepsJobs(context.sessionID)
      // The description becomes the child's title, and opencode's TUI crashes on a title with a control character.
      const theirs = { ...input, description: plain(input.description), background: native }
      // An interrupt of this call stops its child, so it is in no scope that a shutdown closes. It ends with the child.
      const call = yield* Effect.forkDetach(stock(theirs, { ...context, progress }), {
        startImmediately: true,
      })
      const launched = Effect.flatten(Deferred.await(expected))
      const late = Effect.andThen(host.caughtUp, Effect.timeoutOption(launched, 0))
      const owned = yield* Effect.raceFirst(Effect.asSome(launched), Effect.andThen(Fiber.await(call), late)).pipe(
        Effect.onInterrupt(() => Fiber.interrupt(call)),
      )
      if (owned._tag === "None") return yield* Effect.catch(Fiber.join(call), explain(context))

      const { childID } = owned.value
      const exit = native ? yield* Fiber.await(call) : undefined
      if (exit && Exit.isSuccess(exit)) return SuperviseHints.adding(exit.value, SubagentAdvice.launched(tools))
      // The store has refused the job.
      if (exit) yield* tasks.keep(childID)
      // opencode's call returns early when the user moves it to the background.
      call.addObserver((ended) => {
        if (Exit.isSuccess(ended) && ended.value.metadata?.status === "running" && host.lacks("notices"))
          tasks.background(childID, { movedBy: "user" })
      })
      const answer = yield* tasks.answer(owned.value)
      // What moved the task to the background before this call is no news.
      return yield* reply(context.sessionID, childID, movedBefore && "movedBy" in answer ? { type: "notice" } : answer)
    }, Effect.scoped)

  yield* ctx.tool.transform((editor) =>
    editor.update("subagent", (tool) => {
      const fields: Schema.Struct.Fields | undefined = Object(tool.input).fields
      if (fields) tool.input = Schema.Struct({ ...fields, ...unpatterned(fields), ...TERMS }) as typeof tool.input
      tool.execute = wrap(isolated(tool.execute as Execute))
    }),
  )

  // opencode accepts an empty string for each optional argument of `subagent` except `background`.
  yield* ctx.tool.hook("execute.before", (event) =>
    Effect.sync(() => {
      const { tool, input } = event
      if (tool !== "subagent" || !Predicate.isObject(input)) return
      const cleaned = ["sessionID", "check", "timeout", "worktree"] as const
      event.input = {
        ...Struct.omit(input, cleaned),
        ...SuperviseInput.normalize(Struct.pick(input, cleaned)),
        ...(input.background === "" && { background: false }),
      }
    }),
  )
})
