export * as RunState from "./state.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import type { Subagent } from "#api/subagent"
import type { Agent } from "@opencode/schema/agent"
import type { Session } from "@opencode/schema/session"
import type { Job } from "#api/powers"
import type { SubagentSettings } from "../policy/settings.js"
import { Task } from "../task/task.js"
import type { RunAlerts } from "./alerts.js"
import type { RunEnding } from "./ending.js"
import type { RunLoop } from "./loop.js"
import { RunVitals } from "./vitals.js"

export interface Now {
  /** Epoch milliseconds, for what is shown or stored. It can step. */
  readonly wall: number
  /** Milliseconds for which this process has been awake, for every duration. */
  readonly awake: number
}

export interface Ask {
  readonly kind: "permission" | "question"
  readonly requestID: string
  readonly summary: string
  /** The tool call that waits for it. The ask goes when that call ends, and no event says so. */
  readonly callID?: string
  /** On the awake clock. */
  readonly at?: number
}

export interface Call {
  readonly id: string
  readonly name: string
  /** On the awake clock. Absent while its input is being written. */
  readonly ranAt?: number
  /** The arguments as the model wrote them. */
  readonly sent?: object
  /** The child whose result it is to return. */
  readonly awaits?: string
}

/** One execution, from busy to idle. */
export interface Run {
  /** When it started, in epoch milliseconds. The store has it under this ID. */
  readonly id: number
  readonly calls: readonly Call[]
  readonly failedTools: readonly string[]
  /** The calls of its current step that have failed. */
  readonly failedCalls?: readonly Call[]
  /** The paths that its calls have changed, as its model wrote them. */
  readonly files: readonly string[]
  /** The messages of its first and its latest step. */
  readonly steps?: { readonly first: SessionMessage.ID; readonly last: SessionMessage.ID }
  /** Its messages that a compaction has put out of reach, on a host that lacks history. */
  readonly hidden?: readonly SessionMessage.Info[]
  readonly model?: string
  readonly agent?: Agent.ID
  /** The text of its latest step. */
  readonly text?: string
  /** It has asked its model. A compaction or a wake-up that found no input has not. */
  readonly worked: boolean
  /** A request is out, and its stream has not ended. */
  readonly awaitingModel: boolean
  readonly retry?: {
    readonly attempt: number
    readonly error: RunEnding.Failure
    /** On the awake clock. */
    readonly dueAt: number
    /** How many requests in a row opencode has given up on because nothing came. */
    readonly timeouts: number
  }
  /** In milliseconds. Absent when stalls are not detected. */
  readonly stallAfter?: number
  readonly stalled: boolean
  /** A call that has no time-out of its own has shown nothing for as long as `alerts.slow`. */
  readonly hung?: boolean
  readonly question?: Question
  /** When the usage limit ends that it waits for, or has failed at, in epoch milliseconds. */
  readonly resumesAt?: number
  /** Its latest request had to wait for a slot, or for a usage limit to end. */
  readonly waited?: boolean
  /** A compaction has begun, and no step has followed. */
  readonly compacting?: boolean
  readonly check?: Subagent.Check
  /** How many steps it had finished when its check last sent it back to work. */
  readonly checkedAfter?: number
  /** The `timeout` of its task, if that is what limits its duration. */
  readonly timeout?: number
  /** One of its turns has ended with an answer. */
  readonly answered?: boolean
  /** It has been told that it gave no answer. */
  readonly reminded?: boolean
  /** The loop that it has been told of, and how often it had made that call by then. */
  readonly toldLoop?: Pick<RunLoop.Found, "print" | "times">
  /** How many of its calls in a row, in this turn, have asked for the status of its subagents. */
  readonly polls: number
  /** Why we are making it fail. */
  readonly fault?: RunEnding.Failure
  /** A call was cut while it was being written, and no request has followed. */
  readonly cutCall?: boolean
  /** The settings of its location, as of its latest request. */
  readonly settings?: SubagentSettings.Info
  /** When its HTTP request went out, or bytes last came during a silence, on the awake clock. */
  readonly connectedAt?: number
  readonly vitals: RunVitals.Info
  /** The open alerts, oldest first. A root has none. */
  readonly alerts: readonly RunAlerts.Alert[]
  /** The episodes of alerts that its parent has been told of. */
  readonly told: readonly string[]
  /** The ask that a person rejected in this step. */
  readonly rejected?: Subagent.Rejected
  /** Its agent allows no more steps, so opencode has told it to answer with what it has. */
  readonly outOfSteps?: boolean
  /** How its turn came to an end, in case opencode cannot store that. */
  readonly exit?: { readonly error?: RunEnding.Failure }
  /** Since when the store has kept its turn from going on, on the awake clock. */
  readonly storeDownAt?: number
  /** Its calls of `subagent` go through our wrapper. Only a host that lacks the hook for that has others. */
  readonly wrapped?: boolean
  /** The turn is over, but the run stays open for a child. */
  readonly held: boolean
  /** Absent if `rescue` is off. */
  readonly rescue?: Rescue
}

export interface Question {
  readonly text: string
  readonly callID: string
  /** In epoch milliseconds. */
  readonly since: number
  /** How often its parent has been told. */
  readonly told: number
}

export interface Rescue {
  /** A silence is going to be rescued, so its parent is not told of it. */
  readonly armed: boolean
  /** By how much the stall time-out is multiplied. */
  readonly patience: number
  /** What has been done to this run, such as "restarted after…". */
  readonly done: readonly string[]
}

/** What this process knows of one session. It exists while the session, or one below it, has work or an open ask. */
export interface Info {
  readonly id: Session.ID
  readonly parentID?: Session.ID
  readonly run?: Run
  /** Oldest first. Only the last can be open, and a root has none. */
  readonly tasks: readonly Task.Info[]
  /** The ID of its latest task. */
  readonly serial: number
  /** How the last run ended. A run that follows clears it, unless that one was replaced. */
  readonly last?: Task.Result
  /** Why it is being interrupted. `tells` is its `tell` for a task that is launched meanwhile. */
  readonly stop?: Task.Stop & { readonly runID?: number; readonly tells?: boolean }
  /** How many stops of it are under way. Nothing of ours wakes it meanwhile. */
  readonly stopping: number
  /** How many of those are stops of the subtree that it is the top of. */
  readonly halting: number
  /** Above zero from a wake-up until the session is idle, with no gap between runs that follow each other. */
  readonly executing: number
  readonly life: "alive" | "deleting" | "deleted"
  readonly asks: readonly Ask[]
  /** Its background shells and other jobs that have not reported yet. */
  readonly jobs: readonly Job[]
  readonly heard?: Now
  /** When its model last wrote something, on the awake clock. */
  readonly wroteAt?: number
  /** How many characters its model has written. */
  readonly written: number
  /** The end of the latest text that its model has written. */
  readonly said?: string
  /** It has been compacted since its last request. */
  readonly compacted?: boolean
  /** Of a root: a script waits for its tree, and no person. */
  readonly unattended?: boolean
  /** How many prompts have reached its inbox. */
  readonly prompts: number
  /** The tools for subagents that its last model request offered. Advice names no others. */
  readonly tools?: readonly string[]
}

/**
 * A record that names its absent fields too. Each event copies it. If the copies gained fields one by one, the runtime
 * would compile every reader again for each new shape, which costs 2% of the CPU of 100 subagents.
 */
export type Whole<A> = A & Record<keyof A, unknown>

export const make = (id: Session.ID, parentID?: Session.ID): Whole<Info> => ({
  id,
  parentID,
  tasks: [],
  serial: 0,
  stopping: 0,
  halting: 0,
  executing: 0,
  life: "alive",
  asks: [],
  jobs: [],
  written: 0,
  prompts: 0,
  run: undefined,
  last: undefined,
  stop: undefined,
  heard: undefined,
  wroteAt: undefined,
  said: undefined,
  compacted: undefined,
  unattended: undefined,
  tools: undefined,
})

/** A run of its own goes on in this process, or is about to begin. */
export const executes = (info: Info | undefined): boolean =>
  info !== undefined && (info.executing > 0 || (Task.open(info)?.phase.type === "starting" && info.stopping === 0))

/** It executes, or its parent has yet to get its result. */
export const working = (info: Info): boolean => info.executing > 0 || info.tasks.length > 0

/** Nothing more is to come from the session itself, and nobody is stopping it. */
export const atRest = (info: Info): boolean => !working(info) && info.stopping === 0

/** A notice may wake it. */
export const wakeable = (info: Info | undefined): boolean =>
  info === undefined || (info.stopping === 0 && info.life === "alive")

/** It waits for its parent's answer or for the end of a usage limit. Meanwhile it has no slot and its time stands still. */
export const paused = (run: Run | undefined): boolean => run?.question !== undefined || run?.resumesAt !== undefined

/** The running tool that started first. */
export const runningTool = (run: Run | undefined) =>
  run?.calls
    .flatMap((call) => (call.ranAt === undefined ? [] : [{ name: call.name, ranAt: call.ranAt }]))
    .toSorted((a, b) => a.ranAt - b.ranAt)[0]

/** When it turns stalled if nothing happens. While a rescue is to come, that decides it. */
export const stallsAt = (info: Info): number | undefined =>
  info.run?.stalled || info.run?.rescue?.armed ? undefined : silentAt(info)

/** When its model will have been silent for too long. Absent while it is not the model that holds the step up. */
export function silentAt({ run, asks, heard, parentID }: Info): number | undefined {
  if (!parentID || !run?.awaitingModel || run.stallAfter === undefined || !heard) return undefined
  return asks.length > 0 || paused(run) || RunVitals.working(run).length > 0
    ? undefined
    : heard.awake + run.stallAfter * (run.rescue?.patience ?? 1)
}
