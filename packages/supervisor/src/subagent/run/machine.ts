export * as RunMachine from "./machine.js"

import type { Subagent } from "#api/subagent"
import { RunAlerts } from "./alerts.js"
import { RunEnding } from "./ending.js"
import { RunProgress } from "./progress.js"
import { RunState } from "./state.js"

/** How opencode says that an execution ended. `shutdown` is also what it says after a rejected ask. */
export type End =
  | { readonly how: "succeeded" | "interrupted" | "shutdown" }
  | { readonly how: "failed"; readonly error: RunEnding.Failure }

export type Input =
  | RunProgress.Input
  | RunProgress.Note
  /** An execution is under way, or about to be. Each of these three is followed by one `idle`. */
  | { readonly type: "woken" }
  | { readonly type: "started"; readonly at: number }
  | { readonly type: "launched"; readonly taskID: number }
  | { readonly type: "idle"; readonly error?: RunEnding.Failure }
  /** The runner returned, or without `exit` is at work again. */
  | { readonly type: "drained"; readonly exit?: RunState.Info["exit"] }
  | { readonly type: "ended"; readonly at: number; readonly end: End }
  | { readonly type: "routed"; readonly route: NonNullable<RunState.Task["route"]>; readonly noticeID?: string }
  | { readonly type: "moved"; readonly alert?: RunAlerts.Kind }
  /** Somebody is about to interrupt it, and keeps it stopped until `released`. `awaited`: its parent expects more of it. */
  | { readonly type: "stopping"; readonly stop: RunState.Stop; readonly awaited: boolean }
  | { readonly type: "released" }
  /** Its parent's run was interrupted, and takes this one with it. `tell`: the parent itself is not being stopped. */
  | { readonly type: "abandoned"; readonly ending: Subagent.Ending; readonly tell?: boolean }
  /** Somebody other than the user is about to call opencode's own interrupt. */
  | { readonly type: "interrupting"; readonly by: Subagent.Ending["by"] }
  | { readonly type: "owes" }
  | { readonly type: "delivered" }
  | { readonly type: "job-started"; readonly id: string }
  /** opencode has reported the end of one of its jobs, or without `job` the end of the session itself. */
  | { readonly type: "reported"; readonly job?: string }
  | { readonly type: "job-gone"; readonly id: string }
  | { readonly type: "received"; readonly prompt: boolean }
  | { readonly type: "offered"; readonly tools: readonly string[] }
  | { readonly type: "tick" }
  | { readonly type: "deleting" }
  | { readonly type: "deleted" }

/** What the rest of the core has to do. A root puts out only `reported`. */
export type Output =
  | { readonly type: "began"; readonly run: RunState.Run }
  /** A run has asked a model that it had not asked before. */
  | { readonly type: "chose"; readonly run: RunState.Run }
  /** A run that no parent launched has turned out to be real work. */
  | { readonly type: "unclaimed"; readonly run: RunState.Run }
  /** This result will be owed once a stop is complete. Saving it first keeps a crash from losing it. */
  | { readonly type: "pledged"; readonly result: RunState.Result }
  /** Each is answered by one `delivered`. */
  | { readonly type: "result"; readonly result: RunState.Result }
  | { readonly type: "backgrounded"; readonly noticeID: string }
  | { readonly type: "rested" }
  /** Answered by a `job-gone`, or without `job` by a `delivered`. */
  | { readonly type: "reported"; readonly job?: string }

type Step = readonly [RunState.Info, readonly Output[]]

const NONE: readonly Output[] = []
const CANCELLED: RunState.Stop = { ending: { reason: "cancelled", by: "user" }, tell: true }

const only = (info: RunState.Info): Step => [info, NONE]

const then = ([info, outputs]: Step, next: (info: RunState.Info) => Step): Step => {
  const [after, more] = next(info)
  return [after, [...outputs, ...more]]
}

const emit = (info: RunState.Info, result: RunState.Result): Step =>
  info.parentID ? [{ ...info, owed: info.owed + 1 }, [{ type: "result", result }]] : only(info)

const flush = (info: RunState.Info): Step => (info.held ? emit({ ...info, held: undefined }, info.held) : only(info))

// A run has a whole millisecond as its ID, so a result with no run takes one in between.
const freshID = (info: RunState.Info, at: number) => Math.max(at, info.serial) + 1 / 256

function verdict(
  info: RunState.Info,
  end: End,
): Pick<RunState.Result, "ending" | "error" | "caller" | "tell" | "abandoned" | "dropped"> {
  const launched = info.task !== undefined
  switch (end.how) {
    case "succeeded": {
      const ending: Subagent.Ending = info.run?.outOfSteps ? RunEnding.OUT_OF_STEPS : { reason: "completed" }
      return { ending, tell: launched || info.run?.worked === true }
    }
    case "failed": {
      // For a fault of its own, opencode's event has only the outermost message.
      const error = (end.error.type === "unknown" && info.exit?.error) || end.error
      return { ending: RunEnding.failed(error), error, tell: true }
    }
    case "shutdown":
      return info.run?.rejected
        ? { ending: RunEnding.REJECTED, tell: true }
        : { ending: { reason: "crash" }, tell: launched }
    case "interrupted": {
      const { ending, tell, caller, abandoned, dropped } = info.stop ?? CANCELLED
      return { ending, tell, caller, dropped, ...(abandoned && { abandoned }) }
    }
  }
}

/** The only place where a run or a task gets its ending. */
function conclude(info: RunState.Info, end: End, at: number, unannounced = false): Step {
  const decided = verdict(info, end)
  const carried = decided.ending.reason === "replaced"
  const tell = decided.tell && (info.run !== undefined || info.task !== undefined)
  // One stop is told once.
  const superseded = tell && end.how === "interrupted" ? info.dismissal : undefined
  const result: RunState.Result = {
    ...decided,
    id: info.run?.id ?? freshID(info, at),
    at,
    run: info.run,
    task: carried ? undefined : info.task,
    tell,
    supersedes: superseded?.id,
    unannounced,
  }
  return then(flush(info), (flushed) =>
    only({
      ...flushed,
      serial: info.run ? info.serial : result.id,
      run: undefined,
      task: carried ? info.task : undefined,
      last: result,
      held: result,
      stop: info.stop && info.holds > 0 ? { ...info.stop, tell: false, spent: true } : undefined,
      dismissal: superseded ? undefined : info.dismissal,
      exit: undefined,
      asks: info.asks.filter((ask) => !ask.callID),
    }),
  )
}

/** The end of an execution that opencode did not announce. */
function inferred({ exit }: RunState.Info): End {
  if (!exit) return { how: "interrupted" }
  return exit.error ? { how: "failed", error: exit.error } : { how: "succeeded" }
}

/** With no execution left, whatever is still open ends, and what was held goes out. */
function settle(info: RunState.Info, now: RunState.Now): Step {
  if (info.executing > 0) return only(info)
  const orphaned = info.run !== undefined || (info.task !== undefined && info.holds === 0)
  return then(orphaned ? conclude(info, inferred(info), now.wall, info.run !== undefined) : only(info), (ended) => {
    // A parent that is told of a stop may act at once, so it is told when the stop is complete.
    if (ended.holds > 0) return ended.held?.tell && ended.held.ending.by ? only(ended) : flush(ended)
    const rested = flush({ ...ended, stop: undefined, dismissal: undefined, exit: undefined })
    // A replaced run that no prompt followed leaves its task with nothing to wait for.
    const done = ended.task ? then(rested, (each) => settle(each, now)) : rested
    const { dismissal } = ended
    return dismissal ? then(done, (each) => emit(each, dismissal)) : done
  })
}

function stopping(info: RunState.Info, input: Extract<Input, { type: "stopping" }>, now: RunState.Now): Step {
  const open = info.run !== undefined || info.task !== undefined
  const stop = { ...input.stop, tell: input.stop.tell && open, spent: !info.run }
  const next = { ...info, stop, holds: info.holds + 1 }
  if (!input.stop.tell || !(open || input.awaited)) return only(next)
  const fresh = { ...input.stop, id: freshID(info, now.wall), at: now.wall }
  const dismissal = info.dismissal ?? (input.awaited ? fresh : undefined)
  const result = info.run ? { ...fresh, id: info.run.id, task: info.task } : !open && dismissal
  return [{ ...next, dismissal, serial: fresh.id }, result ? [{ type: "pledged", result }] : NONE]
}

function transition(info: RunState.Info, input: Input, now: RunState.Now): Step {
  switch (input.type) {
    case "woken":
      return only({ ...info, executing: info.executing + 1 })
    case "launched":
      return only({ ...info, executing: info.executing + 1, task: info.task ?? { id: input.taskID } })
    case "started": {
      const run = RunProgress.start(input.at)
      const before = info.run ? conclude(info, inferred(info), now.wall) : only(info)
      return then(then(before, flush), (ready) => [
        {
          ...ready,
          run,
          last: ready.last?.ending.reason === "replaced" ? ready.last : undefined,
          exit: undefined,
          heard: now,
          executing: ready.executing + 1,
        },
        info.parentID ? [{ type: "began", run }] : NONE,
      ])
    }
    case "drained":
      return only(info.exit === input.exit ? info : { ...info, exit: input.exit })
    case "ended":
      // With no run, this is our own late announcement, the release of a claim, or an execution that could not start.
      if (!info.run && info.executing === 0 && info.last?.unannounced) return only(info)
      return then(conclude({ ...info, heard: { ...now, wall: input.at } }, input.end, input.at), (ended) =>
        settle(ended, now),
      )
    case "idle": {
      const exit = info.exit ?? (input.error && { error: input.error })
      return settle({ ...info, exit, executing: Math.max(0, info.executing - 1) }, now)
    }
    case "routed": {
      const { task, run } = info
      if (!task || (task.route === "notice" && !input.noticeID)) return only(info)
      // A parent that blocks on a child which it has been told about has to be freed again.
      const untold = input.route === "call" && run ? { ...run, told: [] } : run
      const { route, noticeID } = input
      return [
        { ...info, run: untold, task: { id: task.id, route, noticeID } },
        noticeID ? [{ type: "backgrounded", noticeID }] : NONE,
      ]
    }
    case "moved":
      return only({ ...info, moved: true, movedFor: input.alert })
    case "stopping":
      return stopping(info, input, now)
    case "released": {
      const holds = info.holds - 1
      return settle({ ...info, holds, stop: holds === 0 && info.stop?.spent ? undefined : info.stop }, now)
    }
    case "abandoned": {
      if (info.stop || !(info.run || info.task)) return only(info)
      return only({ ...info, stop: { ending: input.ending, tell: input.tell === true, abandoned: true, spent: false } })
    }
    case "interrupting": {
      if (info.stop || !(info.run || info.task)) return only(info)
      return only({ ...info, stop: { ending: { reason: "cancelled", by: input.by }, tell: true, spent: false } })
    }
    case "owes":
      return only({ ...info, owed: info.owed + 1 })
    case "delivered":
      return only({ ...info, owed: info.owed - 1 })
    case "job-started":
      return only({ ...info, jobs: [...info.jobs, input.id] })
    case "reported":
      return [info, [input]]
    case "job-gone":
      return only({ ...info, jobs: info.jobs.filter((id) => id !== input.id) })
    case "received": {
      const { items, prompts } = info.received
      return only({ ...info, received: { items: items + 1, prompts: prompts + Number(input.prompt) } })
    }
    case "offered":
      return only(info.tools?.join() === input.tools.join() ? info : { ...info, tools: input.tools })
    case "tick":
      return only(RunProgress.tick(info, now))
    case "deleting":
      return only({ ...info, life: "deleting" })
    case "deleted": {
      // A run that began during the deletion is nobody's work.
      const gone = { ...info, life: "deleted" as const, executing: 0, holds: 0, asks: [], jobs: [], exit: undefined }
      return settle({ ...gone, run: undefined }, now)
    }
    case "configured":
    case "call-noted":
    case "connected":
    case "guarded":
    case "stalled":
    case "out-of-steps":
    case "cut":
    case "lingering":
    case "told": {
      const run = info.run && RunProgress.note(info.run, input)
      return only(run === info.run ? info : { ...info, run })
    }
    default: {
      const next = RunProgress.advance(info, input, now)
      const { run } = next
      if (!info.parentID || !run || run === info.run) return only(next)
      const chose: Output[] = run.model === info.run?.model ? [] : [{ type: "chose", run }]
      const unclaimed = !info.task && !info.run?.worked && run.worked
      return [next, unclaimed ? [...chose, { type: "unclaimed", run }] : chose]
    }
  }
}

/** The whole life of a session's runs, as a pure function. Nothing else changes a `RunState.Info`. */
export function step(info: RunState.Info, input: Input, now: RunState.Now): Step {
  if (info.life === "deleted" && input.type !== "delivered" && input.type !== "reported") return only(info)
  const [moved, outputs] = transition(info, input, now)
  const next = RunAlerts.follow(info, moved, input, now)
  if (!next.parentID || RunState.atRest(info) || !RunState.atRest(next)) return [next, outputs]
  return [{ ...next, moved: false }, [...outputs, { type: "rested" }]]
}
