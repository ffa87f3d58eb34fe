export * as SubagentOwner from "./owner.js"

import { Cache, Effect } from "effect"
import { SubagentProcess } from "./process.js"

/** The process that runs a child. */
export const Info = SubagentProcess.Info
export type Info = SubagentProcess.Info

const SINCE = Math.round(Date.now() - process.uptime() * 1000)

export const self: Effect.Effect<Info> = SubagentProcess.identify(process.pid, SINCE)

/** The ID alone does not tell, because in a container a restarted server often gets the ID of the one before. */
export const isSelf = (owner: Info): boolean => owner.pid === process.pid && owner.since === SINCE

// Outside Linux, finding a start time runs a program. A wait polls all children of one owner, so the answer is cached.
const starts = Effect.runSync(Cache.make({ capacity: 64, timeToLive: "30 seconds", lookup: SubagentProcess.startOf }))

/** Whether the owner is another process that still lives. When in doubt it says yes, so that no child runs twice. */
export const elsewhere = Effect.fnUntraced(function* (owner: Info | undefined) {
  if (!owner || owner.pid === process.pid) return false
  const fate = yield* SubagentProcess.fate(owner, (info) => Cache.get(starts, info))
  return fate === "alive" || fate === "unsure"
})
