export * as TaskPhase from "./phase.js"

import type { Subagent } from "#api/subagent"
import { RunEnding } from "../run/ending.js"
import { RunProgress } from "../run/progress.js"
import { RunState } from "../run/state.js"
import { Task } from "./task.js"

// When runs begin and end, and what that makes of a session's tasks. This is a pure function, and the only place where a
// phase changes or a run gets its ending. owner.ts does what each phase asks for.

/** How opencode says that a run ended. `shutdown` is also what it says after a rejected ask. */
export type End =
  | { readonly how: "succeeded" | "interrupted" | "shutdown" }
  | { readonly how: "failed"; readonly error: RunEnding.Failure }

export type Input =
  /** A prompt of its parent is in its inbox. */
  | { readonly type: "launched"; readonly launch: Task.Launch }
  | { readonly type: "backgrounded"; readonly route: Omit<Task.Background, "type"> }
  /** A run is under way or about to be. Each `woken` and each `started` is followed by one `idle`. */
  | { readonly type: "woken" }
  | { readonly type: "started"; readonly at: number }
  | { readonly type: "ended"; readonly at: number; readonly end: End }
  | { readonly type: "idle" }
  /** The task got no run, and trying again did not give it one. */
  | { readonly type: "unstarted"; readonly error: RunEnding.Failure }
  /** Somebody is about to interrupt it. After `stopping`, nothing of ours wakes it until `released`. */
  | { readonly type: "interrupting" | "stopping"; readonly stop: Task.Stop }
  | { readonly type: "released" }
  /** The stop has dropped a prompt that came after it began, from this inbox or from one below it. */
  | { readonly type: "dropped"; readonly prompt: string }
  | { readonly type: "delivered"; readonly taskID: number }
  | { readonly type: "deleted" }

type Info = RunState.Info

const BY_USER: Task.Stop = { ending: { reason: "cancelled", by: "user" }, tell: true }

const fresh = (id: number): RunState.Whole<Task.Info> => ({
  id,
  route: { type: "outside" },
  phase: { type: "starting" },
  about: undefined,
  callID: undefined,
})

/** Changes the open task. A child that has none gets one. */
function withOpen(info: Info, change: (task: Task.Info) => Partial<Task.Info>): Info {
  if (!info.parentID) return info
  const open = Task.open(info)
  const task = open ?? fresh(info.serial + 1)
  const tasks = [...info.tasks.filter((each) => each !== open), { ...task, ...change(task) }]
  return { ...info, tasks, serial: task.id }
}

function verdict(info: Info, end: End): Omit<Task.Result, "key" | "at"> {
  const launched = Task.isLaunched(Task.open(info))
  switch (end.how) {
    case "succeeded": {
      const ending: Subagent.Ending = info.run?.outOfSteps ? RunEnding.OUT_OF_STEPS : { reason: "completed" }
      // A wake-up that found no input, or a compaction, is no work to report.
      return { ending, tell: launched || info.run?.worked === true }
    }
    case "failed": {
      // For a fault of its own, opencode's event has only the outermost message.
      const error = info.run?.fault || (end.error.type === "unknown" && info.run?.exit?.error) || end.error
      return { ending: RunEnding.failed(error), error, tell: true }
    }
    case "shutdown":
      return info.run?.rejected
        ? { ending: RunEnding.REJECTED, tell: true }
        : { ending: { reason: "crash" }, tell: launched }
    case "interrupted":
      return info.stop ?? BY_USER
  }
}

function finish(info: Info, decided: Omit<Task.Result, "key">): Info {
  // A run has a whole millisecond as its ID, so a result with no run takes one in between.
  const result = { ...decided, key: info.run?.id ?? decided.at + ((info.serial % 255) + 1) / 256, run: info.run }
  const phase: Task.Phase = result.ending.reason === "replaced" ? { type: "replaced" } : { type: "ended", result }
  const asks = info.asks.filter((ask) => !ask.callID)
  return { ...withOpen(info, () => ({ phase, callID: undefined })), run: undefined, last: result, asks }
}

function conclude(info: Info, end: End, at: number, unannounced = false): Info {
  const decided = verdict(info, end)
  // With neither, this is the end of a run that another process began.
  const tell = decided.tell && (info.run !== undefined || Task.isLaunched(Task.open(info)))
  // One stop is told once. If the run ended by itself, the stop is news only to a parent that expects more.
  const untold = info.stop?.tell === true && !(tell && end.how === "interrupted") && info.stop.expected === true
  const stop = info.stop && info.stopping > 0 ? { ...info.stop, tell: untold } : undefined
  return { ...finish(info, { ...decided, tell, at, unannounced }), stop }
}

/** How a run ended whose end opencode could not store, and so did not announce. */
function inferred({ run, stop }: Info): End {
  if (!run?.exit || stop) return { how: "interrupted" }
  return run.exit.error ? { how: "failed", error: run.exit.error } : { how: "succeeded" }
}

const tellsOfStop = ({ phase }: Task.Info) => phase.type === "ended" && phase.result.tell && !!phase.result.ending.by

/**
 * Lets the results go. A parent that is told of a stop may act at once, so it is told when the stop is complete, unless
 * a later result would have to wait behind that.
 */
function release(info: Info): Info {
  if (!info.tasks.some(({ phase }) => phase.type === "ended")) return info
  const held = (task: Task.Info) => info.stopping > 0 && tellsOfStop(task)
  const last = info.tasks.findLastIndex(
    (task) => task.phase.type === "ended" && !held(task) && (task.phase.result.tell || task.route.type === "call"),
  )
  const tasks = info.tasks.map((task, index): Task.Info => {
    const { phase } = task
    const goes = phase.type === "ended" && (index < last || !held(task))
    return goes ? { ...task, phase: { ...phase, type: "delivering" } } : task
  })
  return { ...info, tasks }
}

/** Once the session is idle, whatever is still open ends, and the results go out. */
function settle(info: Info, at: number): Info {
  if (info.executing > 0) return info
  if (info.run) return settle(conclude(info, inferred(info), at, true), at)
  if (info.stopping > 0) return release(info)
  const { stop } = info
  const phase = Task.open(info)?.phase.type
  // No prompt has followed the stop that replaced its run.
  if (phase === "replaced") return settle(conclude({ ...info, stop: undefined }, { how: "interrupted" }, at), at)
  // A stop that is left has found no run to end.
  const stopped = stop && (phase || (stop.tell && stop.expected)) ? finish(info, { ...stop, at }) : info
  return release({ ...stopped, stop: undefined })
}

export function step(info: Info, input: Input | RunProgress.Input, now: RunState.Now): Info {
  const open = Task.open(info)
  switch (input.type) {
    case "launched": {
      const { about, callID, background } = input.launch
      const asked: Task.Route = background ? { type: "notice" } : { type: "call", callID }
      const route = open?.route.type === "notice" ? open.route : asked
      // A parent that blocks on a child which it has been told about has to be freed again.
      const run = info.run && route.type === "call" ? { ...info.run, told: [] } : info.run
      // A stop that is under way ends this task too, and its parent may have had the news of it already.
      const again = info.stopping > 0 && info.stop?.tells && !info.stop.tell && info.stop
      const stop = again ? { ...again, tell: true, expected: false, savedAs: undefined, dropped: undefined } : info.stop
      return withOpen({ ...info, run, stop }, () => ({
        about,
        callID,
        route,
        phase: { type: run ? "running" : "starting" },
      }))
    }
    case "backgrounded":
      return open ? withOpen(info, ({ route }) => ({ route: { ...route, ...input.route, type: "notice" } })) : info
    case "woken":
      return { ...info, executing: info.executing + 1 }
    case "started": {
      const before = release(info.run ? conclude(info, inferred(info), now.wall) : info)
      return {
        ...withOpen(before, () => ({ phase: { type: "running" } })),
        run: RunProgress.start(input.at),
        last: before.last?.ending.reason === "replaced" ? before.last : undefined,
        heard: now,
        executing: before.executing + 1,
      }
    }
    case "ended":
      // Our own late announcement is no news.
      if (!info.run && info.executing === 0 && info.last?.unannounced) return info
      return settle(conclude({ ...info, heard: { ...now, wall: input.at } }, input.end, input.at), now.wall)
    case "idle":
      return settle({ ...info, executing: Math.max(0, info.executing - 1) }, now.wall)
    case "unstarted":
      if (open?.phase.type !== "starting") return info
      return settle(conclude(info, { how: "failed", error: input.error }, now.wall), now.wall)
    case "interrupting":
      return info.stop || !(info.run || open) ? info : { ...info, stop: input.stop }
    case "stopping": {
      // It takes the place of a stop that is still to be told.
      const earlier = info.stop?.tell ? info.stop : undefined
      const expected = input.stop.expected || earlier?.expected
      const savedAs = [...(earlier?.savedAs ?? []), ...(input.stop.savedAs ?? [])]
      const tell = input.stop.tell && (open !== undefined || expected === true)
      const stop = { ...input.stop, expected, savedAs, tell, tells: input.stop.tell, runID: info.run?.id }
      return { ...info, stop, stopping: info.stopping + 1 }
    }
    case "released": {
      // A run that has begun since, or is about to replace the last, is not the one that was to be stopped.
      const another = info.stop?.ending.reason === "replaced" || (info.run && info.run.id !== info.stop?.runID)
      const over = info.stopping === 1 && another
      const freed = { ...info, stopping: info.stopping - 1, stop: over ? undefined : info.stop }
      return settle(freed.run ? release(freed) : freed, now.wall)
    }
    case "dropped": {
      const named = <A extends Task.Stop>(stop: A): A => ({ ...stop, dropped: [...(stop.dropped ?? []), input.prompt] })
      if (info.stop?.tell) return { ...info, stop: named(info.stop) }
      const told = info.tasks.findLast(tellsOfStop)
      if (told?.phase.type !== "ended") return info
      const phase = { ...told.phase, result: named(told.phase.result) }
      return { ...info, tasks: info.tasks.map((task) => (task === told ? { ...task, phase } : task)) }
    }
    case "delivered":
      return { ...info, tasks: info.tasks.filter((task) => task.id !== input.taskID) }
    case "deleted": {
      // A run that began during the deletion is nobody's work.
      const gone: Info = {
        ...info,
        life: "deleted",
        run: undefined,
        executing: 0,
        stopping: 0,
        halting: 0,
        asks: [],
        jobs: [],
      }
      return settle(open ? conclude(gone, { how: "interrupted" }, now.wall) : gone, now.wall)
    }
    // All else happens inside a run, and changes no phase.
    default:
      return RunProgress.advance(info, input, now)
  }
}
