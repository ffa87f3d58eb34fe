export * as RunTree from "./tree.js"

import type { Subagent } from "#api/subagent"
import { RunState } from "./state.js"

/** The live sessions, by how they are related. */
export interface Interface {
  readonly get: (sessionID: string | null | undefined) => RunState.Info | undefined
  readonly children: (sessionID: string) => readonly RunState.Info[]
  /** Whether it waits for a slot of `limits.running`. */
  readonly queued?: (sessionID: string) => boolean
}

/** All live descendants of a session. */
export const below = (tree: Interface, sessionID: string): RunState.Info[] =>
  tree.children(sessionID).flatMap((child) => [child, ...below(tree, child.id)])

export function rootOf(tree: Interface, sessionID: string): string {
  const parentID = tree.get(sessionID)?.parentID
  return parentID ? rootOf(tree, parentID) : sessionID
}

/** Work that outlasts its own run. */
export const hasBackground = (tree: Interface, info: RunState.Info): boolean =>
  info.jobs.length > 0 || tree.children(info.id).some((child) => RunState.working(child) || hasBackground(tree, child))

/** A descendant executes or has a result on its way. A background shell does not count, as it may never end. */
export const worksBelow = (tree: Interface, sessionID: string): boolean =>
  tree.children(sessionID).some((child) => RunState.working(child) || worksBelow(tree, child.id))

/** More is to come from it: a result, or the end of its background work. */
export function busy(tree: Interface, sessionID: string): boolean {
  const info = tree.get(sessionID)
  return info !== undefined && (RunState.working(info) || hasBackground(tree, info))
}

/** Undefined when nothing goes on here: the store then decides between idle and claimed. */
export function state(tree: Interface, info: RunState.Info | undefined): Subagent.State | undefined {
  if (!info) return undefined
  if (info.asks.length > 0) return "needs_input"
  if (!RunState.executes(info)) return hasBackground(tree, info) ? "waiting" : undefined
  if (info.run?.held || info.run?.question || tree.queued?.(info.id)) return "waiting"
  if (info.run?.stalled) return "stalled"
  return info.run?.retry ? "retrying" : "running"
}

/** Whether a change of a session can alter how many of its tree are at work, or the state of an ancestor. */
export const changesWork = (before: RunState.Info, after: RunState.Info): boolean =>
  RunState.working(before) !== RunState.working(after) ||
  RunState.executes(before) !== RunState.executes(after) ||
  before.jobs !== after.jobs

/** Whether it can alter anything else in its tree's summary. */
export const changesMore = (before: RunState.Info, after: RunState.Info): boolean =>
  before.life !== after.life ||
  (before.run?.held ?? false) !== (after.run?.held ?? false) ||
  (before.asks.length + after.asks.length > 0 && before.asks !== after.asks) ||
  (before.run?.alerts.length ?? 0) !== (after.run?.alerts.length ?? 0)

export function summary(tree: Interface, rootSessionID: string): Subagent.Tree {
  const needsInput: Array<Subagent.Tree["needsInput"][number]> = []
  const found = { active: 0, alerts: 0, working: false }
  const visit = (info: RunState.Info) => {
    found.working ||= RunState.working(info)
    if (info.parentID && RunState.executes(info) && !tree.queued?.(info.id)) found.active++
    found.alerts += info.run?.alerts.length ?? 0
    for (const ask of info.asks) needsInput.push({ sessionID: info.id, kind: ask.kind, requestID: ask.requestID })
    tree.children(info.id).forEach(visit)
  }
  const root = tree.get(rootSessionID)
  if (root && root.life !== "deleted") visit(root)
  const activity = found.working ? "working" : "idle"
  return {
    rootSessionID,
    state: needsInput.length > 0 ? "needs_input" : activity,
    active: found.active,
    needsInput,
    alerts: found.alerts,
    ...(root?.run?.held && { held: true }),
  }
}
