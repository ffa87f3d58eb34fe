export * as SubagentLive from "./live.js"

import type { Subagent } from "#api/subagent"
import type { Bus } from "#host/bus"
import type { Session } from "#host/session"
import { SessionStatusPublisher } from "../session/status-event.js"
import { SubagentHistory } from "./read/history.js"
import { SubagentText } from "./text.js"

export interface Ask {
  readonly kind: "permission" | "question"
  readonly requestID: string
  readonly summary: string
  /** The tool call that waits for it. The ask goes when that call ends, and no event says so. */
  readonly callID?: string
}

export interface Call {
  readonly name: string
  ranAt?: number
  /** The arguments as the model wrote them. */
  readonly sent?: object
  /** What the `execute.before` hooks are given. Once they have run, it holds the tool and the input that count. */
  invocation?: { readonly tool: string; readonly input: unknown }
}

export interface Run {
  readonly startedAt: number
  readonly calls: Map<string, Call>
  readonly failedTools: Set<string>
  retry?: { readonly attempt: number; readonly error: string; readonly at: number }
  /** A request is out, and its stream has not ended. */
  awaitingModel: boolean
  stalled: boolean
  /** A person rejected an ask in this step. */
  declined: boolean
  /** The turn is over, but the run stays open for a child. */
  lingering: boolean
}

export interface Ending {
  readonly at: number
  /** Absent for a run that did not start in this process, which only a cancel ends. */
  readonly startedAt?: number
  /** Absent when the server cut the run off. It then stays claimed. */
  readonly outcome?: Subagent.Outcome
  readonly error?: string
  readonly declined: boolean
  readonly failedTools: readonly string[]
}

/** What this process knows of one session. It exists while the session, or one below it, has work or an open ask. */
export interface Entry {
  readonly id: Session.ID
  readonly parent?: Entry
  readonly children: Set<Entry>
  readonly asks: Map<string, Ask>
  /** IDs of its background shells and other jobs that have not reported yet. */
  readonly jobs: Set<string>
  run?: Run
  ending?: Ending
  lastActivity?: number
  /** Above zero from a wake-up until the session is idle, with no gap between runs that follow each other. */
  executing: number
  /** Results that are on their way to the parent. */
  owed: number
  /** Above zero while a tool stops it on purpose. No cancellation is reported and nothing wakes it. */
  stopping: number
  /** It stalled in the foreground, and was moved to the background. */
  moved: boolean
  deleted: boolean
  /** Its stored state when this entry was made; absent for a session that had never run. */
  before?: "idle" | "claimed"
  /** How many items reached its inbox, and how many of them were prompts. */
  readonly received: { items: number; prompts: number }
  /** Its last model request offered the supervision tools, so a notice can point to them. */
  supervises: boolean
}

export const make = (id: Session.ID, parent?: Entry): Entry => ({
  id,
  parent,
  children: new Set(),
  asks: new Map(),
  jobs: new Set(),
  executing: 0,
  owed: 0,
  stopping: 0,
  moved: false,
  deleted: false,
  supervises: false,
  received: { items: 0, prompts: 0 },
})

export const root = (entry: Entry): Entry => (entry.parent ? root(entry.parent) : entry)

/** A run of its own goes on in this process. */
export const executes = (entry: Entry | undefined): boolean =>
  entry !== undefined && entry.executing > 0 && !entry.deleted

/** It executes, or its parent has yet to get its result. */
export const working = (entry: Entry): boolean => executes(entry) || entry.owed > 0

/** Work that outlasts its own run. */
export const hasBackground = (entry: Entry): boolean => entry.jobs.size > 0 || [...entry.children].some(busy)

/** More is to come from it: a result, or the end of its background work. */
export const busy = (entry: Entry | undefined): boolean =>
  entry !== undefined && (working(entry) || hasBackground(entry))

export const needed = (entry: Entry): boolean =>
  working(entry) || entry.stopping > 0 || entry.asks.size > 0 || entry.jobs.size > 0 || entry.children.size > 0

const runningTool = (run: Run | undefined) =>
  [...(run?.calls.values() ?? [])]
    .flatMap((call) => (call.ranAt === undefined ? [] : [{ name: call.name, ranAt: call.ranAt }]))
    .toSorted((a, b) => a.ranAt - b.ranAt)[0]

/** Only the model is being waited for, so that silence counts towards a stall. */
export const canStall = (entry: Entry): boolean =>
  entry.run?.awaitingModel === true && entry.asks.size === 0 && !runningTool(entry.run)

/** Undefined when nothing goes on here: the store then decides between idle and claimed. */
export function state(entry: Entry): Subagent.State | undefined {
  if (entry.asks.size > 0) return "needs_input"
  if (entry.executing === 0) return hasBackground(entry) ? "waiting" : undefined
  if (entry.run?.lingering) return "waiting"
  if (entry.run?.stalled) return "stalled"
  return entry.run?.retry ? "retrying" : "running"
}

/** Its record shows work or an ask in this process. Unlike `busy`, this is over before its result has arrived. */
export const active = (entry: Entry | undefined): boolean => entry !== undefined && state(entry) !== undefined

/** A copy of what a status record needs, which later events do not change. */
export const view = (entry: Entry) => ({
  state: state(entry),
  executing: entry.executing > 0,
  lastActivity: entry.lastActivity,
  tool: runningTool(entry.run),
  retry: entry.run?.retry,
  ask: entry.asks.values().next().value,
  ending: entry.ending,
  failedTools: entry.run ? [...entry.run.failedTools] : entry.ending?.failedTools,
})
export type View = ReturnType<typeof view>

/** Called for every change in a tree, so it allocates nothing for a session without an ask. */
export function tree(rootSessionID: string, entry: Entry | undefined): Subagent.Tree {
  const needsInput: Array<Subagent.Tree["needsInput"][number]> = []
  const found = { active: 0, working: false }
  const visit = (each: Entry) => {
    found.working ||= working(each)
    if (each.parent && executes(each)) found.active++
    if (each.asks.size > 0)
      for (const ask of each.asks.values())
        needsInput.push({ sessionID: each.id, kind: ask.kind, requestID: ask.requestID })
    if (each.children.size > 0) each.children.forEach(visit)
  }
  if (entry) visit(entry)
  const activity = found.working ? "working" : "idle"
  return { rootSessionID, state: needsInput.length > 0 ? "needs_input" : activity, active: found.active, needsInput }
}

/** Forgets all of a deleted session but a result that is on its way, which will wake the parent. */
export function remove(entry: Entry): void {
  // A run that began during the deletion never reports.
  if (entry.run) entry.parent?.children.delete(entry)
  entry.run = undefined
  entry.deleted = true
  entry.asks.clear()
  entry.jobs.clear()
  entry.children.clear()
}

/** Notes a sign of life. Returns whether it ended a stall. */
export function progress(entry: Entry, now: number): boolean {
  entry.lastActivity = now
  if (!entry.run?.stalled) return false
  entry.run.stalled = false
  return true
}

/** Whether an event can matter for a session that has no entry yet. */
export const opens = (event: Bus.Event): boolean =>
  event.type.startsWith("session.execution.") || event.type === "permission.asked" || event.type === "form.created"

const OWN_WORK = /^session\.(execution|step|text|reasoning|tool|retry|compaction)\.|^(permission|form)\./

/** Applies an event about this session. Returns whether anything but the time of its last activity can have changed. */
export function fold(entry: Entry, event: Bus.Event): boolean {
  if (event.type === "session.inbox.enqueued") {
    entry.received.items++
    if (event.data.item.type === "user") entry.received.prompts++
    return true
  }
  if (!OWN_WORK.test(event.type)) return false
  const revived = progress(entry, event.created)
  if (event.type.endsWith(".delta")) return revived
  foldAsks(entry, event)
  if (entry.run) foldStep(entry.run, event)
  foldRun(entry, event)
  return true
}

function foldAsks(entry: Entry, event: Bus.Event): void {
  const withdraw = (ended: (callID: string) => boolean) => {
    for (const ask of entry.asks.values()) if (ask.callID && ended(ask.callID)) entry.asks.delete(ask.requestID)
  }
  const open = (ask: Ask) =>
    void entry.asks.set(ask.requestID, { ...ask, summary: SubagentText.excerpt(ask.summary, 200) })
  switch (event.type) {
    case "permission.asked":
      return open({
        kind: "permission",
        requestID: event.data.id,
        summary: `${event.data.action}: ${event.data.resources.join(", ")}`,
        callID: entry.run && event.data.source?.id,
      })
    case "form.created": {
      const first = event.data.form.fields[0]
      const summary = first?.description ?? first?.title ?? event.data.form.title
      return open({ kind: "question", requestID: event.data.form.id, summary })
    }
    case "permission.replied":
      return void entry.asks.delete(event.data.requestID)
    case "form.replied":
    case "form.cancelled":
      return void entry.asks.delete(event.data.id)
    case "session.tool.success":
    case "session.tool.failed":
      return withdraw((callID) => callID === event.data.id)
    case "session.step.ended":
    case "session.step.failed":
    case "session.execution.succeeded":
    case "session.execution.failed":
    case "session.execution.interrupted":
      return withdraw(() => true)
  }
}

function foldStep(run: Run, event: Bus.Event): void {
  if (run.retry && SessionStatusPublisher.recovers(event)) run.retry = undefined
  switch (event.type) {
    case "session.step.started":
      run.declined = false
      return
    case "session.compaction.started":
      run.awaitingModel = true
      return
    case "session.step.streamed":
    case "session.step.ended":
    case "session.step.failed":
    case "session.compaction.ended":
    case "session.compaction.failed":
      run.awaitingModel = false
      return
    case "session.retry.scheduled":
      run.awaitingModel = false
      run.retry = { attempt: event.data.attempt, error: event.data.error.message, at: event.data.at }
      return
    case "session.tool.input.started":
      return void run.calls.set(event.data.id, { name: event.data.name })
    case "session.tool.called": {
      const call = run.calls.get(event.data.id)
      return void run.calls.set(event.data.id, { name: "tool", ...call, ranAt: event.created, sent: event.data.input })
    }
    case "session.tool.success": {
      const call = run.calls.get(event.data.id)
      if (call && SubagentHistory.killed(call.name, event.data.metadata)) run.failedTools.add(call.name)
      return void run.calls.delete(event.data.id)
    }
    case "session.tool.failed": {
      const call = run.calls.get(event.data.id)
      if (call && event.data.error.type !== "aborted") run.failedTools.add(call.name)
      return void run.calls.delete(event.data.id)
    }
    case "permission.replied":
      run.declined ||= event.data.reply === "reject"
      return
    case "form.cancelled":
      run.declined = true
  }
}

function foldRun(entry: Entry, event: Bus.Event): void {
  const end = (ending: Partial<Ending>) => {
    const failedTools = [...(entry.run?.failedTools ?? [])]
    entry.ending = { at: event.created, startedAt: entry.run?.startedAt, declined: false, failedTools, ...ending }
    entry.run = undefined
  }
  switch (event.type) {
    case "session.execution.started":
      entry.ending = undefined
      entry.run = {
        startedAt: event.created,
        calls: new Map(),
        failedTools: new Set(),
        awaitingModel: false,
        stalled: false,
        declined: false,
        lingering: false,
      }
      return
    case "session.execution.succeeded":
      return end({ outcome: "succeeded" })
    case "session.execution.failed":
      return end({ outcome: "failed", error: event.data.error.message })
    case "session.execution.interrupted":
      if (event.data.reason !== "shutdown") return end({ outcome: "interrupted" })
      // A rejected ask ends a run with the reason "shutdown" too, and leaves its claim in the store.
      return end(entry.run?.declined ? { outcome: "interrupted", declined: true } : {})
  }
}
