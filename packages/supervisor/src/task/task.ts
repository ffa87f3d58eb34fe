export * as Task from "./task.js"

import type { Subagent } from "#api/subagent"
import type { SubagentNotice } from "../delivery/notice.js"
import type { RunEnding } from "../run/ending.js"
import type { RunState } from "../run/state.js"

/** All that follows one prompt of a child, up to the moment at which its parent has the result. */
export interface Info {
  readonly id: number
  readonly phase: Phase
  readonly route: Route
  /** Who launched it, and under which name. */
  readonly about?: SubagentNotice.About
  /** The tool call that launched it, until a run has ended for that. */
  readonly callID?: string
}

export type Phase =
  /** Its prompt is in the inbox, and no run has begun. */
  | { readonly type: "starting" }
  | { readonly type: "running" }
  /** Its run was interrupted to make way for a new prompt, whose run is to give the result. */
  | { readonly type: "replaced" }
  /** The result waits for the last event of its run to go out, or for a stop to be complete. */
  | { readonly type: "ended"; readonly result: Result }
  | { readonly type: "delivering"; readonly result: Result }

/** How the result is to reach the parent. */
export type Route =
  /** A tool call of the parent is blocked on it. */
  | { readonly type: "call"; readonly callID?: string }
  | Background
  /** A person, a plugin or a notice started it. Its result wakes the parent if the last launch was in the background. */
  | { readonly type: "outside" }

export interface Background {
  readonly type: "notice"
  /** The ID that opencode has stored for the notice. */
  readonly noticeID?: string
  /** It was in the foreground, until this alert, its question or the user moved it. */
  readonly movedBy?: Subagent.Alert["kind"] | "question" | "user"
}

export interface Launch extends Pick<Info, "callID"> {
  readonly about: SubagentNotice.About
  readonly background: boolean
}

/** Why somebody is interrupting a session. */
export interface Stop {
  readonly ending: Subagent.Ending
  /** Whether its parent gets a result. It does not if it asked for this, or is being stopped too. */
  readonly tell: boolean
  /** Its parent is told even if there is no run to end. */
  readonly expected?: boolean
  /** The session of the agent that asked for it. */
  readonly caller?: string
  /** Its parent expects nothing more of it, so the news is no reason to wake that. */
  readonly aside?: boolean
  /** It goes with its parent's turn, so the news waits for the next one. */
  readonly abandoned?: boolean
  /** The fork that has taken over its task, as another child of its parent. */
  readonly copy?: string
  /** The start of each prompt that is dropped unread, from its inbox or from one below it. */
  readonly dropped?: readonly string[]
  /** The keys under which its result was saved before anything was stopped: one for each of the stops that overlap. */
  readonly savedAs?: readonly number[]
}

/** The one ending of a run, or of a task that never got a run. */
export interface Result extends Stop {
  /** The ledger has it under this key, which is the ID of its run if it had one. */
  readonly key: number
  readonly at: number
  readonly run?: RunState.Run
  readonly error?: RunEnding.Failure
  /** opencode could not store that the run ended, so no event has said so. */
  readonly unannounced?: boolean
}

type Session = { readonly tasks: readonly Info[] } | undefined

/** The task that the end of the current or next run is going to answer. */
export function open(session: Session): Info | undefined {
  const last = session?.tasks.at(-1)
  return last && !("result" in last.phase) ? last : undefined
}

export const isLaunched = (task: Info | undefined): boolean => task !== undefined && task.route.type !== "outside"

export const blocksParent = (session: Session): boolean => open(session)?.route.type === "call"

/** An alert or its question moved it to the background, so its parent's turn would otherwise still be waiting for it. */
export const isMoved = (session: Session): boolean =>
  session?.tasks.some(({ route }) => route.type === "notice" && (route.movedBy ?? "user") !== "user") === true

/** A result of it is on its way to the parent. */
export const delivering = (session: Session): boolean =>
  session?.tasks.some(({ phase }) => phase.type === "delivering") === true
