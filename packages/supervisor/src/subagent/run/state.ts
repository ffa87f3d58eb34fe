export * as RunState from "./state.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import type { Subagent } from "#api/subagent"
import type { Session } from "#host/session"
import type { SubagentSettings } from "../policy/settings.js"
import type { RunAlerts } from "./alerts.js"
import type { RunEnding } from "./ending.js"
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
  /** What the `execute.before` hooks are given. Once they have run, it holds the tool and the input that count. */
  readonly invocation?: { readonly tool: string; readonly input: unknown }
  /** The child whose result it is to return. */
  readonly awaits?: string
}

/** One execution, from busy to idle. */
export interface Run {
  /** When it started, in epoch milliseconds. The store has it under this ID. */
  readonly id: number
  readonly calls: readonly Call[]
  readonly failedTools: readonly string[]
  /** The messages of its first and its latest step. */
  readonly steps?: { readonly first: SessionMessage.ID; readonly last: SessionMessage.ID }
  readonly model?: string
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
  /** Whether somebody is interrupting it. Absent if that cannot be known. */
  readonly cut?: boolean
  /** The turn is over, but the run stays open for a child. */
  readonly lingering: boolean
  /** Absent if `rescue` is off. */
  readonly rescue?: Rescue
}

export interface Rescue {
  /** A silence is going to be rescued, so its parent is not told of it. */
  readonly armed: boolean
  /** By how much the stall time-out is multiplied. */
  readonly patience: number
  /** What has been done to this run, such as "restarted after…". */
  readonly done: readonly string[]
}

/** A parent's launch of this session, which the next result answers. It outlasts a run that is replaced. */
export interface Task {
  readonly id: number
  /** `call`: a tool call of the parent is blocked on it. `notice`: it is in the background. Absent until that is known. */
  readonly route?: "call" | "notice"
  /** The ID that opencode has stored for the notice of a task in the background. */
  readonly noticeID?: string
}

/** Why somebody is interrupting a session. */
export interface Stop {
  readonly ending: Subagent.Ending
  /** Whether its parent gets a result. It does not if it asked for this, or is being stopped too. */
  readonly tell: boolean
  /** The session of the agent that asked for it. */
  readonly caller?: string
  /** Its parent expects nothing more of it, and is told all the same. */
  readonly aside?: boolean
  /** It goes with its parent's turn, which was interrupted. */
  readonly abandoned?: boolean
  /** The start of each prompt that is dropped unread, from its inbox or from one below it. */
  readonly dropped?: readonly string[]
}

/** The one ending of a run, or of a task that never got a run. */
export interface Result {
  /** The ID of its run, or else one from the time at which it was decided. */
  readonly id: number
  readonly at: number
  readonly run?: Run
  readonly task?: Task
  readonly ending: Subagent.Ending
  readonly error?: RunEnding.Failure
  readonly caller?: string
  /** It is no reason to wake the parent, unless it ends a task. */
  readonly aside?: boolean
  /** It went with its parent's turn, so it waits for the next one. */
  readonly abandoned?: boolean
  readonly dropped?: Stop["dropped"]
  /** Whether the parent is owed it. */
  readonly tell: boolean
  /** The ID of a pledged result that this one takes the place of. */
  readonly supersedes?: number
  /** opencode could not store that the run ended, so no event has said so. */
  readonly unannounced?: boolean
}

/** What this process knows of one session. It exists while the session, or one below it, has work or an open ask. */
export interface Info {
  readonly id: Session.ID
  readonly parentID?: Session.ID
  readonly run?: Run
  readonly task?: Task
  /** How the last run ended. A run that follows clears it, unless that one was replaced. */
  readonly last?: Result
  /** A result that waits for the last event of its run to go out, or for a stop to be complete. */
  readonly held?: Result
  /** `spent`: the run that it was meant for is over. */
  readonly stop?: Stop & { readonly spent: boolean }
  /** A stop found no run to end, but the parent is waiting for one, or for background work. */
  readonly dismissal?: Result
  /** The last ID that was given to a result with no run. */
  readonly serial: number
  /** How the runner came to its end, in case opencode cannot store that. */
  readonly exit?: { readonly error?: RunEnding.Failure }
  readonly asks: readonly Ask[]
  /** IDs of its background shells and other jobs that have not reported yet. */
  readonly jobs: readonly string[]
  readonly heard?: Now
  /** When its model last wrote something, on the awake clock. */
  readonly wroteAt?: number
  /** How many characters its model has written. */
  readonly written: number
  /** Above zero from a wake-up until the session is idle, with no gap between runs that follow each other. */
  readonly executing: number
  /** Results that are on their way to the parent. */
  readonly owed: number
  /** Above zero while it is kept stopped. Nothing of ours wakes it meanwhile. */
  readonly holds: number
  /** An alert moved it from the foreground to the background. */
  readonly moved: boolean
  readonly movedFor?: RunAlerts.Kind
  readonly life: "alive" | "deleting" | "deleted"
  /** How many items reached its inbox, and how many of them were prompts. */
  readonly received: { readonly items: number; readonly prompts: number }
  /** The tools for subagents that its last model request offered. Advice names no others. */
  readonly tools?: readonly string[]
}

export const make = (id: Session.ID, parentID?: Session.ID): Info => ({
  id,
  parentID,
  serial: 0,
  asks: [],
  jobs: [],
  written: 0,
  executing: 0,
  owed: 0,
  holds: 0,
  moved: false,
  life: "alive",
  received: { items: 0, prompts: 0 },
})

/** A run of its own goes on in this process. */
export const executes = (info: Info | undefined): boolean =>
  info !== undefined && info.executing > 0 && info.life !== "deleted"

/** It executes, or its parent has yet to get its result. */
export const working = (info: Info): boolean =>
  executes(info) || info.owed > 0 || info.held !== undefined || info.task !== undefined

/** Nothing more is to come from the session itself, and nobody keeps it stopped. */
export const atRest = (info: Info): boolean => !working(info) && info.holds === 0

/** A notice may wake it. */
export const wakeable = (info: Info | undefined): boolean =>
  info === undefined || (info.holds === 0 && info.life === "alive")

/**
 * What the end of this session's turn is to its foreground children. An interrupt with no stop of ours is the user's.
 * A step that died of a fault is nobody's.
 */
export function abandonment(parent: Info | undefined) {
  const tell = !parent?.stop && parent?.life === "alive"
  const why = tell && parent.run?.cut === false ? { cause: "parent_failed" } : { by: parent?.stop?.ending.by ?? "user" }
  return { type: "abandoned", ending: { reason: "cancelled", ...why }, tell } as const
}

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
  return asks.length > 0 || RunVitals.working(run).length > 0
    ? undefined
    : heard.awake + run.stallAfter * (run.rescue?.patience ?? 1)
}
