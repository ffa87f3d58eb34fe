export * as StockGoals from "./goals.js"

import type { Event } from "#api/powers"

const CHANGED: string = "rpc.opencode.goal.changed"

/** Knows the sessions that work towards a goal of opencode's `/goal`. A restart pauses every goal, so events tell all. */
export function make() {
  const active = new Set<string>()

  function see({ type, data }: Event): void {
    if (type !== CHANGED) return
    const { sessionID, goal }: { sessionID: string; goal?: { status: string } | null } = Object(data)
    if (goal?.status === "active") active.add(sessionID)
    else active.delete(sessionID)
  }

  return { see, isActive: (sessionID: string): boolean => active.has(sessionID) }
}
