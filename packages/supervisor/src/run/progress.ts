export * as RunProgress from "./progress.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { SubagentChanges } from "../read/changes.js"
import type { RunEnding } from "./ending.js"
import { RunState } from "./state.js"
import { RunVitals } from "./vitals.js"

/** What happens inside a run. None of it starts or ends one. */
export type Input =
  /** A model request is about to go out. */
  | { readonly type: "request"; readonly model: string }
  | { readonly type: "step-started"; readonly messageID: SessionMessage.ID; readonly model: string }
  | { readonly type: "compacting" }
  /** A step that stalled or failed is over, and the run goes on. */
  | { readonly type: "rescued"; readonly done: string }
  /** It went into the queue for a slot, or out of it. */
  | { readonly type: "requeued" }
  /** The model began a text or a reasoning. */
  | { readonly type: "part-started"; readonly part?: "text" | "reasoning" }
  /** The model wrote a piece of a text, a reasoning or a tool input. */
  | { readonly type: "output"; readonly chars?: number; readonly text?: string }
  | { readonly type: "text-ended"; readonly text: string }
  /** `cost` is that of a compaction. */
  | { readonly type: "streamed"; readonly cost?: number }
  | { readonly type: "step-ended"; readonly finished: boolean; readonly cost?: number }
  | { readonly type: "retry"; readonly attempt: number; readonly error: RunEnding.Failure; readonly inMs: number }
  | { readonly type: "call-started"; readonly id: string; readonly name: string }
  | { readonly type: "call-ran"; readonly id: string; readonly sent: object }
  /** A call that launches a child names it as its progress. */
  | { readonly type: "call-progressed"; readonly id: string; readonly childID?: string }
  /** `failed` tells from the tool's name whether the call counts as failed. `returned`: it gave a child's result. */
  | {
      readonly type: "call-ended"
      readonly id: string
      readonly failed: (tool: string) => boolean
      readonly returned: boolean
      /** It is a command that ran to its end, and exited with an error. */
      readonly exited?: boolean
      /** Its work goes on in the background. */
      readonly backgrounded?: boolean
      /** What the model is shown. Absent if the call was cut. */
      readonly result?: () => string
    }
  | { readonly type: "asked"; readonly ask: RunState.Ask }
  | { readonly type: "answered"; readonly requestID: string; readonly rejected: boolean }

/** How many characters of its latest text are kept, for `saying`. */
const SAID = 300

export const start = (id: number): RunState.Whole<RunState.Run> => ({
  id,
  calls: [],
  failedTools: [],
  files: [],
  polls: 0,
  worked: false,
  awaitingModel: false,
  stalled: false,
  vitals: RunVitals.start,
  alerts: [],
  told: [],
  held: false,
  steps: undefined,
  failedCalls: undefined,
  hidden: undefined,
  model: undefined,
  agent: undefined,
  text: undefined,
  retry: undefined,
  stallAfter: undefined,
  hung: undefined,
  question: undefined,
  resumesAt: undefined,
  waited: undefined,
  compacting: undefined,
  check: undefined,
  checkedAfter: undefined,
  timeout: undefined,
  answered: undefined,
  reminded: undefined,
  toldLoop: undefined,
  fault: undefined,
  cutCall: undefined,
  settings: undefined,
  connectedAt: undefined,
  rejected: undefined,
  outOfSteps: undefined,
  exit: undefined,
  storeDownAt: undefined,
  wrapped: undefined,
  rescue: undefined,
})

const withCall = (run: RunState.Run, id: string, facts: Partial<RunState.Call>) =>
  run.calls.map((call) => (call.id === id ? { ...call, ...facts } : call))

const withAll = (known: readonly string[], more: readonly string[]) =>
  more.every((each) => known.includes(each)) ? known : [...new Set([...known, ...more])]

const isTimeout = ({ type, message }: RunEnding.Failure) =>
  /^provider\.(transport|timeout)$/.test(type) && /timed out/i.test(message)

function changes(info: RunState.Info, run: RunState.Run, input: Input, now: RunState.Now): Partial<RunState.Run> {
  switch (input.type) {
    case "request":
      return {
        worked: true,
        awaitingModel: true,
        model: input.model,
        cutCall: false,
        failedCalls: undefined,
        compacting: false,
        text: undefined,
        check: run.check && { ...run.check, passed: false },
        rejected: undefined,
        exit: undefined,
      }
    case "step-started": {
      const steps = { first: run.steps?.first ?? input.messageID, last: input.messageID }
      return { worked: true, steps, model: input.model }
    }
    case "compacting":
      return { awaitingModel: true, compacting: true, retry: undefined }
    case "rescued": {
      const rescue = run.rescue && { ...run.rescue, done: [...run.rescue.done, input.done] }
      return { rescue, awaitingModel: false, retry: undefined, resumesAt: undefined, calls: [] }
    }
    case "text-ended":
      return { text: (run.text ?? "") + input.text }
    case "part-started":
      return { retry: undefined }
    case "streamed":
      return { awaitingModel: false }
    case "step-ended":
      // No call outlasts its step. If opencode could not store the end of one, it goes on without announcing that end.
      return { awaitingModel: false, calls: [], ...(input.finished && { retry: undefined, storeDownAt: undefined }) }
    case "retry": {
      const { attempt, error, inMs } = input
      const timeouts = isTimeout(error) ? (run.retry?.timeouts ?? 0) + 1 : 0
      return { awaitingModel: false, retry: { attempt, error, dueAt: now.awake + inMs, timeouts } }
    }
    case "call-started": {
      // Calls in one step are about different subagents, and a command between two may well be a sleep.
      const counted = input.name === "shell" || run.calls.length > 0 ? run.polls : run.polls + 1
      const polls = ["session_status", "shell"].includes(input.name) ? counted : 0
      return { retry: undefined, polls, calls: [...run.calls, { id: input.id, name: input.name }] }
    }
    case "call-ran":
      return { calls: withCall(run, input.id, { ranAt: now.awake, sent: input.sent }) }
    case "call-progressed": {
      const call = input.childID ? run.calls.find(({ id }) => id === input.id) : undefined
      const waits =
        /^subagent(_fork)?$/.test(call?.name ?? "") && !/^true$/i.test(String(Object(call?.sent).background))
      return waits ? { calls: withCall(run, input.id, { awaits: input.childID }) } : {}
    }
    case "call-ended": {
      const ended = run.calls.find((call) => call.id === input.id)
      const { name, ranAt, sent } = ended ?? {}
      const failed = name !== undefined && input.failed(name)
      const paths = name && input.result && !failed ? SubagentChanges.ofCall(name, { values: Object(sent) }) : []
      return {
        calls: run.calls.filter((call) => call.id !== input.id),
        cutCall: run.cutCall || ranAt === undefined,
        failedTools: failed ? withAll(run.failedTools, [name]) : run.failedTools,
        failedCalls: ended && failed ? [...(run.failedCalls ?? []), ended] : run.failedCalls,
        files: withAll(run.files, paths),
      }
    }
    case "answered": {
      const ask = input.rejected && !run.rejected && info.asks.find((each) => each.requestID === input.requestID)
      if (!ask) return {}
      const tool = run.calls.find((call) => call.id === ask.callID)?.name
      return { rejected: { ...(tool && { tool }), summary: ask.summary } }
    }
    default:
      return {}
  }
}

function asks(info: RunState.Info, input: Input, now: RunState.Now): RunState.Info["asks"] {
  if (input.type === "asked")
    return [...info.asks, { ...input.ask, at: now.awake, callID: info.run && input.ask.callID }]
  if (info.asks.length === 0) return info.asks
  if (input.type === "answered") return info.asks.filter((ask) => ask.requestID !== input.requestID)
  if (input.type === "call-ended") return info.asks.filter((ask) => ask.callID !== input.id)
  return input.type === "step-ended" ? info.asks.filter((ask) => !ask.callID) : info.asks
}

/** opencode does these by itself when it gives up on a silent request and sends it again, so the silence goes on. */
function keepsSilence(run: RunState.Run, input: Input): boolean {
  if (input.type === "retry") return isTimeout(input.error)
  if (input.type === "request" || (input.type === "step-ended" && !input.finished)) return Boolean(run.retry?.timeouts)
  return ["step-started", "streamed", "text-ended"].includes(input.type)
}

/** Any other of these inputs is a sign of life, and so ends a stall. */
export function advance(info: RunState.Info, input: Input, now: RunState.Now): RunState.Info {
  const { run } = info
  if (input.type === "output")
    return {
      ...info,
      heard: now,
      wroteAt: now.awake,
      written: info.written + (input.chars ?? 0),
      said: input.text === undefined ? info.said : ((info.said ?? "") + input.text).slice(-SAID),
      run: run?.stalled ? { ...run, stalled: false } : run,
    }
  if (run && keepsSilence(run, input)) return { ...info, run: { ...run, ...changes(info, run, input, now) } }
  return {
    ...info,
    heard: now,
    asks: asks(info, input, now),
    said: input.type === "part-started" && input.part === "text" ? undefined : info.said,
    run: run && { ...run, stalled: false, hung: false, ...changes(info, run, input, now) },
  }
}

/** opencode ends these by itself, unless a command is given 0 as its time-out. */
const hasTimeout = ({ name, sent }: RunState.Call) =>
  name === "shell" ? Object(sent).timeout !== 0 : ["check", "webfetch"].includes(name)

function hangs({ run, heard, asks }: RunState.Info, now: RunState.Now): boolean {
  const quiet = asks.length === 0 && now.awake - (heard?.awake ?? 0) >= (run?.settings?.alerts.slow ?? Infinity)
  return quiet && run !== undefined && !RunVitals.working(run).every(hasTimeout)
}

/** What time alone does to a run. Gives the same object when that is nothing. */
export function tick(info: RunState.Info, now: RunState.Now): RunState.Info {
  if (info.run && !info.run.hung && hangs(info, now)) return { ...info, run: { ...info.run, hung: true } }
  const due = RunState.stallsAt(info)
  return info.run && due !== undefined && due <= now.awake ? { ...info, run: { ...info.run, stalled: true } } : info
}
