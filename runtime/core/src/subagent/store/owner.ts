export * as SubagentOwner from "./owner.js"

import { Cache, Context, Effect } from "effect"
import { SubagentProcess } from "./process.js"

/** The process that runs a child. */
export const Info = SubagentProcess.Info
export type Info = SubagentProcess.Info

const SINCE = Math.round(Date.now() - process.uptime() * 1000)

export const self: Effect.Effect<Info> = SubagentProcess.identify(process.pid, SINCE)

/** In a container, a server that starts again often has the ID of the one before. */
export const isSelf = (owner: Info): boolean => owner.pid === process.pid && owner.since === SINCE

// One owner has many children and a wait polls them, so a program that is run to ask for its start is run once.
const Starts = Context.Reference("@opencode/SubagentOwner/Starts", {
  defaultValue: () =>
    Effect.runSync(Cache.make({ capacity: 64, timeToLive: "30 seconds", lookup: SubagentProcess.startOf })),
})

/** Whether the owner is another process, and still lives. In doubt it does, so that no child runs twice. */
export const elsewhere = Effect.fnUntraced(function* (owner: Info | undefined) {
  if (!owner || owner.pid === process.pid) return false
  const starts = yield* Starts
  const fate = yield* SubagentProcess.fate(owner, (info) => Cache.get(starts, info))
  return fate === "alive" || fate === "unsure"
})
