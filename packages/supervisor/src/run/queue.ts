export * as RunQueue from "./queue.js"

import { Task } from "../task/task.js"
import { RunState } from "./state.js"
import { RunTree } from "./tree.js"

/** The slots of one root. Sets keep the order in which their members came. */
interface Line {
  limit: number
  readonly holders: Set<string>
  readonly waiting: Set<string>
}

const NOBODY: readonly string[] = []

/** It can do nothing until one of its own children does. */
export function waitsOnChildren(tree: RunTree.Interface, { id, run }: RunState.Info): boolean {
  // A stream that hangs after it has launched a child would keep that child from ever starting.
  if (!run || (run.awaitingModel && !run.stalled)) return false
  // A plugin's tool can run a child and wait for it, of which we see only that the child was not launched.
  const foreign = () =>
    tree.children(id).some((child) => RunState.executes(child) && !Task.isLaunched(Task.open(child)))
  const waits = (call: RunState.Call) =>
    call.awaits !== undefined || call.name === "subagent_wait" || (!call.name.startsWith("subagent") && foreign())
  return run.held || run.calls.some((call) => call.ranAt !== undefined && waits(call))
}

// A task outlasts a run that is replaced, so a step that is restarted keeps its slot.
const needsSlot = (tree: RunTree.Interface, info: RunState.Info) =>
  info.parentID !== undefined &&
  (RunState.executes(info) || Task.open(info) !== undefined) &&
  !RunState.paused(info.run) &&
  !waitsOnChildren(tree, info)

/**
 * Hands out the slots of `limits.running`, first come, first served. It has no entry for a tree without that limit.
 * `follow` and `limit` give the sessions that they moved into the queue or out of it.
 */
export function make(tree: RunTree.Interface) {
  const lines = new Map<string, Line>()

  const lineOf = (sessionID: string) => (lines.size === 0 ? undefined : lines.get(RunTree.rootOf(tree, sessionID)))

  const enrol = (line: Line, info: RunState.Info | undefined) => {
    if (!info) return
    if (!needsSlot(tree, info)) return void (line.holders.delete(info.id) || line.waiting.delete(info.id))
    if (!line.holders.has(info.id)) line.waiting.add(info.id)
  }

  const admit = (line: Line) => {
    const admitted: string[] = []
    for (const id of line.waiting) {
      if (line.holders.size >= line.limit) break
      line.waiting.delete(id)
      line.holders.add(id)
      admitted.push(id)
    }
    return admitted
  }

  return {
    /** Call it with each change of a session, before anybody hears of that. */
    follow(info: RunState.Info): readonly string[] {
      const line = lineOf(info.id)
      if (!line) return NOBODY
      enrol(line, info)
      enrol(line, tree.get(info.parentID))
      return admit(line)
    },

    /** Sets or lifts the limit of a live session's tree. What is at work already is never sent back to wait. */
    limit(sessionID: string, limit: number | undefined): readonly string[] {
      const known = lineOf(sessionID)
      if (known?.limit === limit || !tree.get(sessionID)) return NOBODY
      const rootID = RunTree.rootOf(tree, sessionID)
      if (limit === undefined) {
        lines.delete(rootID)
        return [...(known?.waiting ?? [])]
      }
      if (known) return admit(Object.assign(known, { limit }))
      const members = RunTree.below(tree, rootID)
        .filter((info) => needsSlot(tree, info))
        .toSorted((a, b) => (a.run?.id ?? Number.MAX_VALUE) - (b.run?.id ?? Number.MAX_VALUE))
      const ids = (worked: boolean) =>
        new Set(members.filter(({ run }) => (run?.worked === true) === worked).map(({ id }) => id))
      const line = { limit, holders: ids(true), waiting: ids(false) }
      lines.set(rootID, line)
      admit(line)
      return [...line.waiting]
    },

    forget: (rootID: string): void => void lines.delete(rootID),
    limited: (sessionID: string): boolean => lineOf(sessionID) !== undefined,
    has: (sessionID: string): boolean => lineOf(sessionID)?.waiting.has(sessionID) === true,

    /** From 1. Undefined for a session that is not in the queue. */
    place(sessionID: string): number | undefined {
      const waiting = lineOf(sessionID)?.waiting
      return waiting?.has(sessionID) ? [...waiting].indexOf(sessionID) + 1 : undefined
    },
  }
}
