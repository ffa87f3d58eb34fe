export * as RunVitals from "./vitals.js"

import { RunLoop } from "./loop.js"
import type { RunMachine } from "./machine.js"
import type { RunState } from "./state.js"

/** From a model request until the tools that it called have ended. Times are on the awake clock. */
export interface Step {
  readonly openedAt: number
  /** What `RunState.Info.written` was then. */
  readonly writtenBefore: number
  readonly writing?: string
  readonly compaction?: boolean
  /** The time that it has spent stalled, or waiting for a person or its own children, and since when it is doing so now. */
  readonly excusedMs: number
  readonly excusedAt?: number
}

/** What the alerts of a run are judged by. Its size does not grow with the run. */
export interface Info {
  readonly step?: Step
  /** Of the steps that have finished. */
  readonly steps: number
  readonly cost: number
  /** When the first provider error came that no step has got past. */
  readonly failing?: { readonly since: number; readonly error: string }
  readonly loop: RunLoop.Info
}

export const start: RunState.Whole<Info> = {
  step: undefined,
  steps: 0,
  cost: 0,
  failing: undefined,
  loop: RunLoop.empty,
}

export const delegates = (call: RunState.Call) =>
  call.awaits !== undefined || /^(subagent(_wait)?|ask_parent)$/.test(call.name)

/** The calls that are running, and are no wait on a child or the parent, in the order of their start. */
export const working = (run: RunState.Run) => run.calls.filter((call) => call.ranAt !== undefined && !delegates(call))

/** How long a step has been at work of its own. */
export const worked = (step: Step, now: RunState.Now): number =>
  (step.excusedAt ?? now.awake) - step.openedAt - step.excusedMs

function count(before: RunState.Info, vitals: Info, input: RunMachine.Input, now: RunState.Now): Info {
  const { step } = vitals
  const opened = (compaction?: true): RunState.Whole<Step> => ({
    openedAt: now.awake,
    writtenBefore: before.written,
    writing: undefined,
    compaction,
    excusedMs: 0,
    excusedAt: undefined,
  })
  const writing = (what?: string) => (step ? { ...vitals, step: { ...step, writing: what } } : vitals)
  switch (input.type) {
    case "request":
      return { ...vitals, step: opened() }
    case "compacting":
      return { ...vitals, step: step ?? opened(true) }
    case "part-started":
      return writing(input.part)
    case "call-started":
      return writing(input.name)
    case "call-ran":
      return {
        ...writing(before.run?.calls.findLast((each) => !each.ranAt && each.id !== input.id)?.name),
        failing: undefined,
      }
    case "streamed":
      return {
        ...(step?.compaction ? { ...vitals, step: undefined } : writing()),
        cost: vitals.cost + (input.cost ?? 0),
      }
    case "step-ended": {
      const ended = { ...vitals, step: undefined, cost: vitals.cost + (input.cost ?? 0) }
      return input.finished ? { ...ended, steps: vitals.steps + 1, failing: undefined } : ended
    }
    case "retry": {
      const failing = { since: vitals.failing?.since ?? now.awake, error: input.error.message }
      return { ...vitals, step: undefined, failing }
    }
    case "rescued":
      return { ...vitals, step: undefined, failing: undefined }
    case "call-ended": {
      const call = before.run?.calls.find((each) => each.id === input.id)
      const threshold = before.run?.settings?.alerts.looping
      if (!call || !input.result || threshold === undefined) return vitals
      const failed = input.failed(call.name)
      const ended = { tool: call.name, input: call.sent, result: input.result(), failed, exited: input.exited }
      return { ...vitals, loop: RunLoop.add(vitals.loop, ended, threshold) }
    }
    default:
      return vitals
  }
}

function excuse(vitals: Info, excused: boolean, now: RunState.Now): Info {
  const { step } = vitals
  if (!step || excused === (step.excusedAt !== undefined)) return vitals
  if (step.excusedAt === undefined) return { ...vitals, step: { ...step, excusedAt: now.awake } }
  return { ...vitals, step: { ...step, excusedAt: undefined, excusedMs: step.excusedMs + now.awake - step.excusedAt } }
}

/** The vitals after an input, which took the session from `before` to `after`. The same object if it changes nothing. */
export function follow(
  before: RunState.Info,
  after: RunState.Info & { readonly run: RunState.Run },
  input: RunMachine.Input,
  now: RunState.Now,
): Info {
  const { run } = after
  const waits = working(run).length === 0 && run.calls.some((call) => call.ranAt !== undefined)
  return excuse(count(before, run.vitals, input, now), waits || after.asks.length > 0 || run.stalled, now)
}
