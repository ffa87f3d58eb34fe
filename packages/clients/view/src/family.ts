import type { Subagent } from "#api/subagent"

export const unfinished = (status: Subagent.Status) => status.state !== "idle" && status.state !== "unknown"

/** Whether this server still has work going on for it. A `claimed` subagent is unfinished, but not live. */
export const isLive = (status: Subagent.Status) => unfinished(status) && status.state !== "claimed"

export function descendants(statuses: readonly Subagent.Status[], sessionID: string) {
  const children = Map.groupBy(statuses, (status) => status.parentID)
  const below = (id: string): Subagent.Status[] =>
    (children.get(id) ?? []).flatMap((child) => [child, ...below(child.sessionID)])
  return below(sessionID)
}
