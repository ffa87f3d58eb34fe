export * as TaskJournal from "./journal.js"

import { Effect, Layer } from "effect"
import { isTrouble } from "#api/advice"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentChanges } from "../read/changes.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentOwner } from "../store/owner.js"
import { SubagentRows } from "../store/rows.js"
import { Task } from "./task.js"

const KEPT_RUNS = 100

const record = ({ ending, at, run }: Task.Result): SubagentRows.RunRecord => ({
  ending,
  endedAt: at,
  model: run?.model,
  declinedAt: ending.cause === "rejected" ? at : undefined,
  rejected: ending.cause === "rejected" ? run?.rejected : undefined,
  failedTools: run?.failedTools.length ? run.failedTools : undefined,
  stretch: SubagentChanges.ofRun(run),
  check: run?.check,
  unresolved: isTrouble(ending) || undefined,
  resumesAt: run?.fault && run.resumesAt,
})

/** The last launch decides whether a later run from outside wakes the parent, and whether a restart resumes it. */
const launch = ({ route, about }: Task.Info) => ({
  background: route.type === "outside" ? undefined : route.type === "notice",
  agentName: about?.agent,
  starting: route.type === "outside" ? undefined : null,
})

/** A wake-up that found no input, or a compaction, leaves the trouble or the check of the run before it. Gives that run. */
function leftStanding(runs: SubagentRows.Ledger["runs"], { run, tell, ending }: Task.Result) {
  if (!run || tell || ending.reason !== "completed") return undefined
  const earlier = SubagentRows.runs({ ledger: { runs } }).filter(({ startedAt }) => startedAt < run.id)
  return earlier.find(
    (each) =>
      (each.unresolved !== undefined || each.check) && (each.lastUntil ?? each.startedAt) === earlier.at(-1)?.startedAt,
  )
}

/** What the ledger keeps of the end of a task. `kept` is the result, if the parent is to get one. */
export const ended =
  (
    task: Task.Info,
    result: Task.Result,
    kept: SubagentRows.Undelivered | null,
    promisesMore: boolean,
  ): SubagentLedger.Change =>
  ({ runs, last = 0 }) => {
    // The end of no run of ours is that of one which a crash cut off.
    const runID =
      result.run?.id ?? (!Task.isLaunched(task) && !result.tell && runs?.[last] && !runs[last].ending && last)
    const standing = runID === last ? leftStanding(runs, result)?.startedAt : undefined
    return {
      last: standing,
      ...(!result.run && { ...launch(task), toldAt: result.tell ? result.at : undefined }),
      ...(promisesMore && { background: true }),
      ...(result.ending.reason !== "crash" && { usageLimit: null }),
      runs:
        runID && result.ending.reason !== "crash"
          ? { [runID]: record(result), ...(standing && { [standing]: { lastUntil: runID } }) }
          : undefined,
      undelivered: {
        [runID || result.key]: null,
        ...Object.fromEntries(((result.tell && result.savedAs) || []).map((key) => [key, null])),
        [result.key]: kept,
      },
    }
  }

/** Keeps in the ledger what a later server needs to know of a run that is open. */
export const layer = Layer.effectDiscard(
  Effect.gen(function* () {
    const host = yield* Host.Service
    const registry = yield* RunRegistry.Service
    const ledger = yield* SubagentLedger.Service
    const self = yield* SubagentOwner.self
    const open = new Map<string, RunState.Info>()

    const began = ({ parentID, tasks }: RunState.Info, task: Task.Info, run: RunState.Run): SubagentLedger.Change => {
      // Most children have their parent's model. A guess that is right spares a write when the first request goes out.
      const model = registry.get(parentID)?.run?.model
      return (before) => {
        const expired = SubagentRows.runs({ ledger: before }).slice(0, 1 - KEPT_RUNS)
        // A run that a crash cut off is answered by this one. One that has just ended still has its own task.
        const { last, undelivered } = before
        const cutOff = last !== undefined && tasks.length === 1 && !undelivered?.[last]?.notice ? [last] : []
        return {
          owner: { ticks: null, ...self },
          last: run.id,
          undelivered: { ...Object.fromEntries(cutOff.map((key) => [key, null])), [run.id]: {} },
          runs: {
            ...Object.fromEntries(expired.map(({ startedAt }) => [startedAt, null])),
            [run.id]: { model: before.runs?.[before.last ?? 0]?.model ?? model, toolCallID: task.callID },
          },
        }
      }
    }

    registry.watch(({ before, info, input }) => {
      const { id, run, last } = info
      if (!info.parentID) return
      // A stop that tells nobody has taken the place of one that had saved its result. The key of a run stays in use.
      if (input.type === "stopping" && !input.stop.tell && before.stop?.tell)
        for (const key of before.stop.savedAs ?? [])
          if (key !== run?.id) ledger.note(id, { undelivered: { [key]: null } })
      // Its task goes on, so its owner has no result to write with this.
      if (last !== before.last && last?.run && last.ending.reason === "replaced")
        ledger.note(id, { runs: { [last.key]: record(last) }, undelivered: { [last.key]: null }, usageLimit: null })
      if (last !== before.last && last?.run && last.ending.reason === "crash")
        ledger.note(id, { runs: { [last.key]: { shutdown: true } } })
      const task = Task.open(info)
      if (!run || !task) return void open.delete(id)
      open.set(id, info)
      const fresh = run.id !== before.run?.id
      if (fresh) ledger.note(id, began(info, task, run))
      if (fresh || task.route !== Task.open(before)?.route) {
        const noticeID = task.route.type === "notice" ? task.route.noticeID : undefined
        ledger.note(id, { ...launch(task), undelivered: { [run.id]: { id: noticeID } } })
      }
      // opencode stores no step until the model answers, so a crash in a request that hangs would leave no trace of it.
      if (run.model !== before.run?.model) ledger.note(id, { runs: { [run.id]: { model: run.model } } })
      if (run.rescue?.done.length && run.awaitingModel && !before.run?.awaitingModel)
        ledger.note(id, { runs: { [run.id]: { rescuedAt: registry.now().wall } } })
    })

    // This runs before opencode interrupts its runs, whose claims then look just like those of a crash. A child in the
    // foreground is cancelled, since the call that waits for it will not be resumed. One that waits for
    // a usage limit is not, since it is to go on at that time.
    yield* Effect.addFinalizer(() =>
      Effect.forEach(open.values(), (info) =>
        SessionObserver.guard(
          Effect.fnUntraced(function* () {
            yield* ledger.save(info.id, { runs: { [info.run?.id ?? 0]: { shutdown: true } } })
            if (Task.blocksParent(info) || (Task.isMoved(info) && !info.run?.resumesAt))
              yield* host.session.interrupt(info.id)
          }),
        ),
      ),
    )
  }),
)
