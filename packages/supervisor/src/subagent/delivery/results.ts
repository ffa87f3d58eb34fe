export * as SubagentResults from "./results.js"

import { Context, Effect, Fiber, FiberSet, Layer } from "effect"
import { makeGlobalNode } from "#host/app-node"
import { Session } from "#host/session"
import { SessionObserver } from "../../session/observer.js"
import { SubagentExecutions } from "../adapter/executions.js"
import { SubagentTasks } from "../adapter/tasks.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentOverflow } from "../read/overflow.js"
import { RunRegistry } from "../run/registry.js"
import { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentDraft } from "../store/draft.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"
import { SubagentAdvice } from "./advice.js"
import { SubagentNotice } from "./notice.js"
import { SubagentOutbox } from "./outbox.js"
import { SubagentOutcome } from "./outcome.js"

const READS = 3

export interface Interface {
  /** Words a result from the messages of these steps, or from all of the last run. */
  readonly describe: (
    row: SubagentRows.Row,
    result: SubagentOutcome.Facts["result"],
    steps: RunState.Run["steps"] | "all",
  ) => Effect.Effect<SubagentNotice.Notice>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/SubagentResults") {}

/** Takes each result that the machine puts out to the parent: as that of its call if it can, and else as a notice. */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const sessions = yield* Session.Service
    const registry = yield* RunRegistry.Service
    const executions = yield* SubagentExecutions.Service
    const tasks = yield* SubagentTasks.Service
    const ledger = yield* SubagentLedger.Service
    const drafts = yield* SubagentDraft.Service
    const outbox = yield* SubagentOutbox.Service
    const fork = yield* FiberSet.makeRuntime()
    const rowOf = (sessionID: string) => SubagentRetry.persist(ledger.get(sessionID))

    // A store that is down reads as a damaged message does. Only what fails while the store answers is damage.
    const read = (row: SubagentRows.Row, steps: RunState.Run["steps"]) =>
      drafts
        .attach(
          row.id,
          Effect.map(SubagentHistory.lastRun(sessions, row, steps), (messages) => ({ messages })),
        )
        .pipe(
          Effect.catchDefect(Effect.fail),
          Effect.tapError(() => SubagentRetry.persist(ledger.readable)),
          Effect.retry({ times: READS - 1 }),
          Effect.map(({ drafted }) => drafted),
          Effect.catch((error) => Effect.as(Effect.logWarning("could not read a subagent's run", error), undefined)),
        )

    const describe: Interface["describe"] = Effect.fnUntraced(function* (row, result, steps) {
      const messages = steps ? yield* read(row, steps === "all" ? undefined : steps) : []
      const shells = (yield* tasks.work(row.id)).map((job) => `${job.type} ${SubagentText.quote(job.title, 200)}`)
      const children = registry.children(row.id).filter((child) => RunTree.busy(registry, child.id))
      const { reason, cause } = result.ending
      const parentID = reason === "failed" ? row.parent_id : undefined
      const parentModel = parentID ? yield* SubagentRetry.persist(ledger.lastModel(parentID)) : undefined
      const before = cause === "overflow" ? ((yield* SubagentOverflow.find(sessions, row.id)) ?? null) : undefined
      return SubagentOutcome.describe({
        parentModel,
        before,
        messages,
        result,
        background: [...shells, ...children.map((child) => `subagent ${child.id}`)],
        tools: SubagentAdvice.toolsOf(registry.get(row.parent_id)),
      })
    })

    const letter = Effect.fnUntraced(function* (
      { id: childID, parentID }: RunState.Info,
      result: RunState.Result,
      row: SubagentRows.Row | undefined,
      steps: RunState.Run["steps"],
    ) {
      if (!parentID) return undefined
      const bare = (messages?: []) => SubagentOutcome.describe({ messages, result, background: [], tools: [] })
      // After a bug in reading the run, the parent still learns how it ended, and that the rest is missing.
      const notice = row
        ? yield* Effect.catchDefect(describe(row, result, steps), (defect) =>
            Effect.as(Effect.logError("could not word a subagent's result", defect), bare()),
          )
        : bare([])
      const task = result.task && (yield* tasks.describe(result.task))
      const gone = { parentID, childID, agent: "subagent", description: "subagent" }
      const notified = task?.noticeID !== undefined || result.task?.route === "notice"
      // Nobody resumed a parent that a crash cut off, and somebody else's cancel is no reason to.
      const parent = result.caller && !RunState.executes(registry.get(parentID)) ? yield* rowOf(parentID) : undefined
      const orphaned = parent !== undefined && SubagentRows.lastRun(parent).unfinished
      const owed: SubagentOutbox.Owed = {
        key: result.id,
        id: task?.noticeID ?? SubagentNotice.id(childID, result.id),
        about: task?.about ?? (row ? SubagentNotice.about(row, parentID) : gone),
        notice,
        wake:
          !orphaned &&
          !result.abandoned &&
          (notified || (result.task?.route !== "call" && !result.aside && row?.ledger.background === true)),
        trouble: ["failed", "limit"].includes(result.ending.reason) ? result.ending.cause : undefined,
        toolCallID: notified ? undefined : blockedCall(result, childID, parentID),
      }
      return owed
    })

    const blockedCall = (result: RunState.Result, childID: string, parentID: string | undefined) =>
      result.task && result.task.route !== "notice"
        ? registry.get(parentID)?.run?.calls.find((call) => call.awaits === childID)?.id
        : undefined

    /**
     * Whether a blocked call takes the result to the parent. It does not if it is interrupted, or cannot be stored.
     * `missed` means that the parent's turn goes on without it, and so may be over before a notice arrives.
     */
    const carried = Effect.fnUntraced(function* (info: RunState.Info, result: RunState.Result) {
      const call = { returned: false, missed: false }
      if (result.abandoned) return call
      const callID = blockedCall(result, info.id, info.parentID)
      if (!callID)
        return { ...call, returned: result.task?.route === "call" && RunState.executes(registry.get(info.parentID)) }
      yield* registry.until((change) => {
        const input = change?.input
        if (input?.type === "call-ended" && input.id === callID) call.returned = input.returned
        call.missed = input?.type === "rescued" || (input?.type === "step-ended" && input.finished)
        return !registry.get(info.parentID)?.run?.calls.some(({ id }) => id === callID)
      })
      return call
    })

    const deliver = Effect.fnUntraced(function* (
      owed: SubagentOutbox.Owed,
      result: RunState.Result,
      returned: boolean,
    ) {
      const task = result.task && (yield* tasks.describe(result.task))
      // The user can move a call to the background up to the moment at which it returns.
      if (!returned)
        yield* outbox.send({ ...owed, wake: owed.wake || (owed.toolCallID !== undefined && !!task?.noticeID) })
      // If this is all that is left of the child's work, the same write gives up its ownership.
      const child = registry.get(owed.about.childID)
      const last = child && RunState.atRest({ ...child, owed: child.owed - 1 }) && SubagentLedger.released(child)
      yield* outbox.forget(owed.about.childID, owed.key, last ? { owner: null } : undefined)
    })

    /** A task that leaves background work answers again when that ends, and that answer has to wake the parent too. */
    const promisesMore = (info: RunState.Info, { task, ending }: RunState.Result) =>
      task !== undefined &&
      (ending.reason === "completed" || ending.reason === "failed") &&
      (info.run !== undefined || RunTree.hasBackground(registry, info))

    const report = Effect.fnUntraced(function* (info: RunState.Info, result: RunState.Result) {
      const returning = fork(carried(info, result))
      const promises = promisesMore(info, result)
      if (result.unannounced && result.ending.reason !== "crash")
        yield* SubagentRetry.persist(executions.close(info.id, result))
      const row = yield* rowOf(info.id)
      const owed = result.tell || result.task ? yield* letter(info, result, row, result.run?.steps) : undefined
      // The release of a claim ends a run that another process began.
      const stored = row && SubagentRows.lastRun(row)
      const cutOff =
        !result.task && !result.tell && stored?.recorded && !stored.recorded.ending ? stored.recorded : undefined
      const runID = result.ending.reason === "crash" ? undefined : (result.run?.id ?? cutOff?.startedAt)
      const fields = {
        agentName: result.task && owed?.about.agent,
        background: promises || undefined,
        runs: runID ? { [runID]: SubagentLedger.ended(result) } : undefined,
      }
      if (result.supersedes) yield* outbox.forget(info.id, result.supersedes)
      if (owed && result.tell) yield* outbox.keep(owed, fields)
      else yield* ledger.note(info.id, { ...fields, undelivered: { [runID ?? result.id]: null } })
      if (owed && result.task) yield* tasks.finish(result.task, owed.notice)
      return Effect.gen(function* () {
        const { returned, missed } = yield* Fiber.join(returning)
        if (owed && result.tell) yield* deliver({ ...owed, wake: owed.wake || missed }, result, returned)
        if (result.task) yield* tasks.retire(result.task)
      })
    })

    // Only the wording holds up the child's later results. The delivery can take as long as the store is down.
    registry.on("result", ({ result }, info) => {
      const delivered = Effect.sync(() => registry.feed(info.id, { type: "delivered" }))
      return report(info, result).pipe(
        Effect.map((rest) =>
          fork(
            Effect.andThen(
              SessionObserver.guard(() => rest),
              delivered,
            ),
          ),
        ),
        Effect.tapDefect(() => delivered),
      )
    })

    registry.on(
      "pledged",
      Effect.fnUntraced(function* ({ result }, info) {
        const owed = yield* letter(info, result, yield* rowOf(info.id), undefined)
        if (owed) yield* outbox.keep(owed)
      }),
    )

    // The job of a run that a crash cut off would start the child once more when the service next starts.
    ledger.onBegin(
      Effect.fnUntraced(function* (row, run) {
        if (!SubagentRows.cutOffBefore(row, run.id)) return
        for (const job of yield* tasks.stored(row.id)) if (job.running) yield* tasks.discard(job)
      }),
    )

    // A run from outside that is to wake the parent gets a task, so that a restart resumes it too.
    registry.on(
      "unclaimed",
      Effect.fnUntraced(function* ({ run }, { id }) {
        const row = yield* rowOf(id)
        const now = registry.get(id)
        if (!row?.parent_id || !row.ledger.background || now?.run?.id !== run.id || now.task) return
        yield* tasks.start(SubagentNotice.about(row, row.parent_id))
        yield* tasks.background(id)
      }),
    )

    return Service.of({ describe })
  }),
)

export const node = makeGlobalNode({
  service: Service,
  layer,
  deps: [
    Session.node,
    RunRegistry.node,
    SubagentDraft.node,
    SubagentExecutions.node,
    SubagentLedger.node,
    SubagentOutbox.node,
    SubagentTasks.node,
  ],
})
